#!/usr/bin/env python3
"""Times packaged applications on Tutti and on the libraries that they were built for, in turns.

Each must give the same result everywhere.
"""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import libraries
from libraries import BENCH, CORES, Library, run
from report import no_samples, print_table

INPUTS = [BENCH / "applications", BENCH.parent / "tests/binaries/packaged/inputs"]
PYTHON_STACK = ("petsc4py", "mpi4py-fft")
CONDA_FAMILIES = {"mpich": ("mpich=5", *PYTHON_STACK),
                  "openmpi": ("openmpi=5", "lammps=*=cpu*openmpi*", *PYTHON_STACK)}


@dataclass(frozen=True)
class Application:
    name: str
    command: str  # from a prefix's bin/
    families: tuple[str, ...]
    seconds: str = r"seconds (\S+)"  # the last match counts; if empty, the whole run does
    result: str = r"(?m)^result (.+)"
    log: str = ""  # the file that has those, if the output does not
    preparation: str = ""
    unfit: str = ""  # a library that lacks functions which the package needs
    ranks: tuple[int, ...] = (CORES, 4 * CORES)


APPLICATIONS = [
    Application("PETSc", "python poisson.py 24 400", ("mpich", "openmpi"), unfit="Intel MPI"),
    Application("mpi4py-fft", "python spectral.py 32 600", ("mpich", "openmpi")),
    Application("LAMMPS", "lmp -log none -in crystal.lammps", ("openmpi",), r"Loop time of (\S+)"),
    Application("GROMACS", "gmx_mpi -quiet mdrun -nsteps 600 -notunepme -noconfout", ("debian",),
                r"Time: +\S+ +(\S+)", r"Statistics over (\d+) steps", "md.log",
                "gmx solvate -cs -box 3.2 -p water.top -o water.gro && "
                "gmx grompp -f water.mdp -c water.gro -p water.top"),
    Application("HPCC", "hpcc", ("debian",), "", r"Success=(1)", "hpccoutf.txt", ranks=(2,)),
]


def launch(application: Application, library: Library, prefix: Path,
           ranks: int) -> tuple[float, str]:
    """Gives its milliseconds and its result."""
    program, *arguments = application.command.split()
    start = time.perf_counter()
    output = run(library, prefix / "bin" / program, ranks, *arguments)
    seconds = time.perf_counter() - start
    if application.log:
        output = Path(application.log).read_text()
        os.remove(application.log)
    if application.seconds:
        seconds = float(re.findall(application.seconds, output)[-1])
    return 1000 * seconds, re.findall(application.result, output)[-1]


def share_in_mpi(application: Application, tutti: Library, prefix: Path, ranks: int) -> float:
    """Of the timed part. Rare calls are left out, since ranks wait in them for others to start."""
    profiled = tutti.with_flags(tutti.name, "--profile profile.json")
    milliseconds, _ = launch(application, profiled, prefix, ranks)
    processes = json.loads(Path("profile.json").read_text())["processes"]
    calls = [call for process in processes for call in process["calls"] if call["count"] > 100]
    return float(sum(call["nanoseconds"] for call in calls)) / 1e6 / ranks / milliseconds


def compare(family: str, prefix: Path, chosen: list[Library], ranks: int, rounds: int) -> None:
    tutti = chosen[0]
    shared = tutti.with_flags("With `--shared-heap`", "--shared-heap")
    able = [library for library in chosen if library.launcher_for(ranks)]
    samples = no_samples()
    for application in APPLICATIONS:
        fit = [library for library in able if library.name != application.unfit]
        if family not in application.families or ranks not in application.ranks or fit == [tutti]:
            continue
        for folder in INPUTS:
            shutil.copytree(folder, ".", dirs_exist_ok=True)
        subprocess.run(application.preparation, shell=True, check=True, capture_output=True)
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


def install(family: str, packages: Path) -> tuple[Path, list[Library]]:
    """Gives the applications' prefix, and the libraries that can run them."""
    if family == "debian":
        return Path("/usr"), [libraries.open_mpi(Path("/usr"), ".openmpi")]
    open_mpi, *mpich_family = libraries.packaged_peers(packages)
    prefix = libraries.package(packages, f"applications-{family}", *CONDA_FAMILIES[family])
    return prefix, [open_mpi] if family == "openmpi" else mpich_family


def main() -> None:
    parser = libraries.make_parser(__doc__)
    families = [*CONDA_FAMILIES, "debian"]
    parser.add_argument("--families", choices=families, nargs="+", default=families)
    options = parser.parse_args()
    if not options.packages:
        parser.error("most of the applications are conda-forge's, so --packages is needed")
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", GMX_MAXBACKUP="-1")
    tutti, packages = libraries.tutti(options.prefix), options.packages.resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for family in options.families:
            prefix, peers = install(family, packages)
            for ranks in (CORES, 4 * CORES):
                compare(family, prefix, [tutti, *peers], ranks, options.rounds)


if __name__ == "__main__":
    main()
