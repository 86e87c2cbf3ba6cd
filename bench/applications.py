#!/usr/bin/env python3
"""Times packaged applications on Tutti and on the libraries that they were built for, in turns.

Each runs at a size where communication matters, and must give the same result everywhere.
"""

import json
import os
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

import libraries
from libraries import BENCH, CORES, Library, run
from report import no_samples, print_table

INPUTS = BENCH / "applications"
PYTHON_STACK = ("petsc4py", "mpi4py-fft")
PACKAGES = {"mpich": ("mpich=5", *PYTHON_STACK),
            "openmpi": ("openmpi=5", "lammps=*=cpu*openmpi*", *PYTHON_STACK)}


@dataclass(frozen=True)
class Application:
    name: str
    command: tuple[str, ...]  # from a prefix's bin/
    seconds: str = r"seconds (\S+)"  # the last match counts
    families: tuple[str, ...] = tuple(PACKAGES)
    unfit: str = ""  # a library that lacks functions which the package needs


APPLICATIONS = [
    Application("PETSc", ("python", f"{INPUTS}/poisson.py", "24", "400"), unfit="Intel MPI"),
    Application("mpi4py-fft", ("python", f"{INPUTS}/spectral.py", "32", "600")),
    Application("LAMMPS", ("lmp", "-log", "none", "-in", f"{INPUTS}/crystal.lammps"),
                r"Loop time of (\S+)", ("openmpi",)),
]


def launch(application: Application, library: Library, prefix: Path,
           ranks: int) -> tuple[float, str]:
    """Milliseconds, as the program reports them, and its result."""
    program, *arguments = application.command
    output = run(library, prefix / "bin" / program, ranks, *arguments)
    result = re.findall(r"(?m)^result (.+)", output)[-1]
    return 1000 * float(re.findall(application.seconds, output)[-1]), result


def share_in_mpi(application: Application, tutti: Library, prefix: Path, ranks: int) -> float:
    """Of the timed part, leaving out the barrier at which ranks wait for each other to start."""
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder, "profile.json")
        profiled = tutti.with_flags(tutti.name, f"--profile {profile}")
        milliseconds, _ = launch(application, profiled, prefix, ranks)
        processes = json.loads(profile.read_text())["processes"]
    calls = [call for process in processes for call in process["calls"] if call["count"] > 100]
    return float(sum(call["nanoseconds"] for call in calls)) / 1e6 / ranks / milliseconds


def compare(family: str, prefix: Path, chosen: list[Library], ranks: int, rounds: int) -> None:
    tutti = chosen[0]
    shared = tutti.with_flags("With `--shared-heap`", "--shared-heap")
    able = [library for library in chosen if library.launcher_for(ranks)]
    samples = no_samples()
    for application in APPLICATIONS:
        fit = [library for library in able if library.name != application.unfit]
        if family not in application.families or fit == [tutti]:
            continue
        row = f"{application.name}, {share_in_mpi(application, tutti, prefix, ranks):.0%} in MPI"
        samples[row].update({library: [] for library in able})
        results = set()
        for library in [shared, *fit] * rounds:
            milliseconds, result = launch(application, library, prefix, ranks)
            samples[row][library].append(milliseconds)
            results.add(result)
        if len(results) > 1:
            raise SystemExit(f"{application.name} gave different results: {sorted(results)}")
    print_table(f"{ranks} ranks, ms", able, samples, also=shared)


def main() -> None:
    parser = libraries.make_parser(__doc__)
    parser.add_argument("--families", choices=PACKAGES, nargs="+", default=list(PACKAGES))
    options = parser.parse_args()
    if not options.packages:
        parser.error("the applications are conda-forge's, so --packages is needed")
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    open_mpi, *mpich_family = libraries.packaged_peers(options.packages)
    for family in options.families:
        prefix = libraries.package(options.packages, f"applications-{family}", *PACKAGES[family])
        peers = [open_mpi] if family == "openmpi" else mpich_family
        for ranks in (CORES, 4 * CORES):
            compare(family, prefix, [libraries.tutti(options.prefix), *peers], ranks, options.rounds)


if __name__ == "__main__":
    main()
