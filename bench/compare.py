#!/usr/bin/env python3
"""Times Tutti, and any other MPI libraries named, in turns. Prints Markdown tables."""

import re
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import libraries
from libraries import BENCH, CORES, Library, build, run
from report import Samples, figure, no_samples, print_head, print_row, print_table, size_label

FAR_NANOSECONDS = 150  # a cache line that takes longer has left the L3 cache

# Each row's ranks and arguments. Two ranks show what the cores can give when nothing is shared.
THREAD_TABLES = {
    "million messages/s": {
        "one thread": (1, "rate", "1"),
        "two threads": (1, "rate", "2"),
        "two ranks": (2, "rate", "1"),
    },
    "8 B latency, µs": {
        "MPI_THREAD_SINGLE": (2, "latency", "single"),
        "MPI_THREAD_MULTIPLE, one thread": (2, "latency", "multiple"),
        "MPI_THREAD_MULTIPLE, an idle second thread": (2, "latency", "idle"),
    },
}
GROWTH = {"ranks": 25} | dict.fromkeys(
    "requests communicators blocks attributes regions testall waitsome cancels".split(), 100_000)

Timer = Callable[[Library, Path, int], dict[str, float]]  # one launch's rows


@dataclass
class Bench:
    libraries: list[Library]  # Tutti is first
    folder: Path
    rounds: int

    def able_to_run(self, ranks: int) -> list[Library]:
        return [library for library in self.libraries if library.launcher_for(ranks)]

    def sample(self, source: Path, ranks: int, timer: Timer) -> Samples:
        programs = {one: build(one, source, self.folder) for one in self.able_to_run(ranks)}
        samples = no_samples()
        for _ in range(self.rounds):
            for library, program in programs.items():
                for row, value in timer(library, program, ranks).items():
                    samples[row][library].append(value)
        return samples


def time_operations(group: str, library: Library, program: Path, ranks: int) -> dict[str, float]:
    start = time.perf_counter()
    rows = [line.split() for line in run(library, program, ranks, group).splitlines()]
    if group == "start-up":
        return {"launch to exit": (time.perf_counter() - start) * 1e6}
    times = {}
    for name, size, microseconds, *hops in rows:
        was_far, is_far = (float(hop) > FAR_NANOSECONDS for hop in hops)
        if was_far == is_far:
            label = f"{name}, {size_label(int(size))}" if int(size) else name
            times[label + ", far" * is_far] = float(microseconds)
    return times


def compare_operations(bench: Bench) -> None:
    jobs = [(2, "pair"), (2, "window"), (CORES, "collective"), (4 * CORES, "collective"),
            (CORES, "pattern")]
    for ranks, group in [*jobs, (4, "start-up")]:
        samples = bench.sample(BENCH / "operations.c", ranks, partial(time_operations, group))
        near_rows = dict.fromkeys(row.removesuffix(", far") for row in samples)
        rows = [*near_rows, *(f"{row}, far" for row in near_rows)]
        print_table(f"{ranks} ranks, µs", bench.able_to_run(ranks), {r: samples[r] for r in rows})


def compare_files(bench: Bench) -> None:
    def time_files(library: Library, program: Path, ranks: int) -> dict[str, float]:
        lines = run(library, program, ranks, str(bench.folder)).splitlines()
        return {row: float(taken) for row, taken in (line.split("\t") for line in lines)}

    # Its few calls are long, so even ranks that never yield can take part.
    patient = [
        Library(one.name, one.compiler, one.launcher, one.crowded_launcher or one.launcher)
        for one in bench.libraries
    ]
    samples = Bench(patient, bench.folder, bench.rounds).sample(BENCH / "files.c", 4, time_files)
    print_table("256 MiB on 4 ranks, ms", patient, samples)


def compare_solver(bench: Bench) -> None:
    def time_solver(library: Library, program: Path, ranks: int) -> dict[str, float]:
        outputs = {side: run(library, program, ranks, side) for side in ("100", "400")}
        return {
            f"{side} x {side} points": 1000 * float(re.findall(r"in (\S+) s", output)[0])
            for side, output in outputs.items()
        }

    solver = BENCH.parent / "examples/conjugate_gradient.c"
    for ranks in (CORES, 4 * CORES):
        samples = bench.sample(solver, ranks, time_solver)
        print_table(f"{ranks} ranks, ms", bench.able_to_run(ranks), samples)


def compare_threads(bench: Bench) -> None:
    """Each table's later rows are also given as multiples of its first."""
    tutti = bench.libraries[0]
    program = build(tutti, BENCH / "threads.c", bench.folder)
    for title, rows in THREAD_TABLES.items():
        samples: dict[str, list[float]] = defaultdict(list)
        for _ in range(bench.rounds):
            for label, job in rows.items():
                samples[label].append(float(run(tutti, program, *job)))
        medians = {label: statistics.median(values) for label, values in samples.items()}
        first = next(iter(medians.values()))
        print_head(title, [tutti.name, "Ratio"])
        for label, value in medians.items():
            print_row(label, [figure(value), f"{value / first:.2f}"])


def measure_resources(bench: Bench) -> None:
    tutti = bench.libraries[0]
    program = build(tutti, BENCH / "resources.c", bench.folder)
    print()
    for case in ("idle", "early"):
        print(run(tutti, program, 2, case), end="")


def measure_growth(bench: Bench) -> None:
    tutti = bench.libraries[0]
    program = build(tutti, BENCH / "growth.c", bench.folder)

    def cost(case: str, count: int) -> tuple[float, float]:
        start = time.perf_counter()
        output = run(tutti, program, count if case == "ranks" else 2, case, str(count))
        whole_job = time.perf_counter() - start
        seconds, mebibytes = map(float, output.split())
        return 1000 * (whole_job if case == "ranks" else seconds), mebibytes

    print_head("Ten times the", ["From", "ms", "MiB", "Times the time", "Times the memory"])
    for case, count in GROWTH.items():
        samples = [(*cost(case, count), *cost(case, 10 * count)) for _ in range(bench.rounds)]
        taken, memory, more_taken, more_memory = (statistics.median(s) for s in zip(*samples))
        ratios = [f"{ratio:.1f}" for ratio in (more_taken / taken, more_memory / memory)]
        print_row(case, [f"{count:,}", figure(taken), figure(memory), *ratios])


PARTS = {
    "operations": compare_operations,
    "solver": compare_solver,
    "files": compare_files,
    "threads": compare_threads,
    "resources": measure_resources,
    "growth": measure_growth,
}


def main() -> None:
    parser = libraries.make_parser(__doc__)
    libraries.add_peer_option(parser)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=list(PARTS))
    options = parser.parse_args()
    chosen = [libraries.tutti(options.prefix), *(Library(*commands) for commands in options.peer)]
    if options.packages:
        chosen += libraries.packaged_peers(options.packages)
    with tempfile.TemporaryDirectory() as folder:
        for part in options.only:
            PARTS[part](Bench(chosen, Path(folder), options.rounds))


if __name__ == "__main__":
    main()
