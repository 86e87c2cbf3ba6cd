#!/usr/bin/env python3
"""Runs the OSU benchmarks from 1 B to 4 MiB on Tutti and its packaged peers, in turns.

Prints a Markdown table of Tutti's speed-ups, and draws them with gnuplot.
"""

import dataclasses
import shlex
import shutil
import statistics
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

import libraries
from libraries import BENCH, CORES, Library, build, run
from report import print_head, print_row, size_label

PAIR_BENCHMARKS = ["latency", "bw", "bibw"]
COLLECTIVES = "bcast reduce allreduce reduce_scatter gather scatter allgather alltoall".split()
RANKS = [2, 3, 8]
# The default numbers of iterations would take an hour when ranks share cores.
CROWDED_PARTS = ["-m 1:8192 -i 200 -x 100", "-m 16384:262144 -i 30 -x 20"]
CROWDED_PARTS += ["-m 524288:4194304 -i 4 -x 3"]

Times = dict[str, dict[int, float]]  # microseconds, by library and size


def adapt_open_mpi(library: Library, folder: Path) -> Library:
    front = build(library, BENCH / "osu_on_open_mpi.c", folder, "-shared", "-fPIC",
                  "-Wl,-soname,libmpi.so.0")
    preload = " -x " + shlex.quote(f"LD_PRELOAD={front}")
    return dataclasses.replace(library, launcher=library.launcher + preload,
                               crowded_launcher=library.crowded_launcher + preload)


def time_once(library: Library, program: Path, ranks: int) -> dict[int, float]:
    parts = CROWDED_PARTS if ranks > CORES else ["-m 1:4194304"]
    output = "".join(run(library, program, ranks, *part.split()) for part in parts)
    rows = [line.split() for line in output.splitlines() if line[:1].isdigit()]
    is_rate = program.name.endswith("bw")  # in bytes per microsecond
    return {int(size): int(size) / float(it) if is_rate else float(it) for size, it in rows}


def time_all(programs: dict[Library, Path], ranks: int, rounds: int) -> Times:
    """Keeps each library's best round, since the cores' distance changes between launches.

    That matters most where each rank has a core, so there the rounds are doubled.
    """
    times: Times = defaultdict(dict)
    for _ in range(rounds if ranks > CORES else 2 * rounds):
        for library, program in programs.items():
            best = times[library.name]
            for size, taken in time_once(library, program, ranks).items():
                best[size] = min(taken, best.get(size, taken))
    return times


def speed_ups(times: Times) -> dict[int, float]:
    ours, *others = times.values()
    return {size: min(other[size] for other in others) / taken for size, taken in ours.items()}


def print_summary(label: str, gains: dict[int, float]) -> None:
    worst = min(gains, key=lambda size: gains[size])
    behind = [size_label(size) for size, gain in gains.items() if gain < 1 / 1.1]
    mean = statistics.geometric_mean(gains.values())
    lowest = f"{gains[worst]:.2f}x at {size_label(worst)}"
    print_row(label, [f"{mean:.1f}x", lowest, ", ".join(behind) or "none"])


def draw(path: Path, columns: int, unit: str, panels: dict[str, Times], tics: str = "") -> None:
    rows = -(-len(panels) // columns)
    script = [
        f"set terminal pngcairo size 1000,{280 * rows} font ',9'",
        f"set multiplot layout {rows},{columns}",
        f"set logscale; set grid; set key top left; set ylabel '{unit}'; set ytics {tics}",
        "set xrange [1:4194304]; set xtics ('1 B' 1, '32' 32, '1K' 1024, '32K' 32768, '1M' 2**20)",
    ]
    for title, curves in panels.items():
        script.append(f"set title '{title}' noenhanced")
        script.append("plot " + ", ".join(f"'-' with lines lw 2 title '{n}'" for n in curves))
        for curve in curves.values():
            script += [*(f"{size} {value}" for size, value in curve.items()), "e"]
    with path.open("wb") as picture:
        subprocess.run(["gnuplot"], input="\n".join(script).encode(), stdout=picture, check=True)


def main() -> None:
    parser = libraries.make_parser(__doc__)
    parser.add_argument("--plots", type=Path, default=Path("."), help="the folder for the pictures")
    options = parser.parse_args()
    if not options.packages:
        parser.error("the benchmarks come with MVAPICH's package, so --packages is needed")
    osu = libraries.package(options.packages, "mvapich") / "libexec/osu-micro-benchmarks/mpi"
    open_mpi, *family = libraries.packaged_peers(options.packages)
    pairs: dict[str, Times] = {}
    collectives: dict[str, Times] = defaultdict(dict)
    print_head("Benchmark", ["Mean speed-up", "Lowest", "Over 10% behind at"])
    with tempfile.TemporaryDirectory() as folder:
        open_mpi = adapt_open_mpi(open_mpi, Path(folder))
        jobs = [(name, 2) for name in PAIR_BENCHMARKS]
        for name, ranks in jobs + [(name, ranks) for ranks in RANKS for name in COLLECTIVES]:
            program = next(osu.glob(f"*/osu_{name}"))
            programs = {one: program for one in (libraries.tutti(options.prefix), open_mpi, *family)
                        if one.launcher_for(ranks)}
            # A copy does not find MVAPICH's libraries, which would hide Open MPI's.
            programs[open_mpi] = Path(shutil.copy(program, folder))
            times = time_all(programs, ranks, options.rounds)
            print_summary(f"{name}, {ranks} ranks", speed_ups(times))
            if name in PAIR_BENCHMARKS:
                pairs[f"osu_{name}"] = times
            else:
                collectives[f"osu_{name}"][f"{ranks} ranks"] = speed_ups(times)
    draw(options.plots / "osu-pairs.png", 3, "µs per message", pairs)
    draw(options.plots / "osu-collectives.png", 4, "speed-up", collectives, "(0.5, 1, 2, 4, 8, 16)")


if __name__ == "__main__":
    main()
