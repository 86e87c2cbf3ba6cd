"""The MPI libraries that the benchmarks compare, and how each builds and starts a program."""

import argparse
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parent
CORES = len(os.sched_getaffinity(0))
PACKAGES = {"openmpi": "openmpi=5", "impi": "impi_rt", "mpich": "mpich=5", "mvapich": "mvapich"}


@dataclass(frozen=True)
class Library:
    name: str
    compiler: str
    launcher: str
    crowded_launcher: str  # empty if its ranks never yield, and so would take minutes

    def launcher_for(self, ranks: int) -> str:
        return self.crowded_launcher if ranks > CORES else self.launcher

    def with_flags(self, name: str, flags: str) -> "Library":
        return Library(name, self.compiler, f"{self.launcher} {flags}",
                       f"{self.crowded_launcher} {flags}")


def run(library: Library, program: Path, ranks: int, *arguments: str) -> str:
    command = [*shlex.split(library.launcher_for(ranks)), "-n", str(ranks), str(program)]
    return subprocess.check_output([*command, *arguments], stdin=subprocess.DEVNULL, text=True)


def build(library: Library, source: Path, folder: Path, *flags: str) -> Path:
    program = folder / f"{source.stem}-{library.name.replace(' ', '-')}"
    command = [*shlex.split(library.compiler), "-O2", "-w", str(source), "-lm", *flags]
    subprocess.run([*command, "-o", program], check=True)
    return program


def package(folder: Path, name: str, *specifications: str) -> Path:
    """The prefix of a library or other packages from conda-forge, installed on first use."""
    prefix = folder.resolve() / name
    if not (prefix / "bin/mpiexec").exists():
        create = ["micromamba", "create", "-qy", "--override-channels", "-c", "conda-forge"]
        subprocess.run([*create, "-p", str(prefix), *(specifications or [PACKAGES[name]])],
                       check=True)
    return prefix


def quoted(prefix: Path, path: str = "") -> str:
    return shlex.quote(str(prefix / path))


def tutti(prefix: Path) -> Library:
    mpiexec = quoted(prefix.resolve(), "bin/mpiexec")
    return Library("Tutti", quoted(prefix.resolve(), "bin/mpicc"), mpiexec, mpiexec)


def open_mpi(prefix: Path, suffix: str = "") -> Library:
    flags = "--allow-run-as-root --mca pml ob1 --mca btl self," + ("vader" if suffix else "sm")
    start = f"{quoted(prefix, 'bin/mpiexec' + suffix)} {flags}"
    compiler = f"env OMPI_CC=cc {quoted(prefix, 'bin/mpicc' + suffix)}"
    crowded = f"{start} --oversubscribe --bind-to none"
    return Library("Open MPI", compiler, f"{start} --bind-to core", crowded)


def mpich_compiler(prefix: Path) -> str:
    return f"env MPICH_CC=cc {quoted(prefix, 'bin/mpicc')} -Wl,-rpath,{quoted(prefix, 'lib')}"


def hydra(prefix: Path, variables: str) -> str:
    """It preloads its own library, so it can run what another of MPICH's family has built."""
    path = shlex.quote(f"{prefix}/bin:{os.environ['PATH']}")
    start = f"env PATH={path} LD_LIBRARY_PATH={quoted(prefix, 'lib')} {variables} mpiexec -iface lo"
    own = [*prefix.glob("lib/libmpi.so.12"), *prefix.glob("lib/libmpifort.so.12")]
    return start + f" -genv LD_PRELOAD {shlex.quote(':'.join(map(str, own)))}" * bool(own)


def packaged_peers(folder: Path) -> list[Library]:
    """On their shared-memory transports: pinned, or set to yield when ranks outnumber cores."""
    impi, mpich, mvapich = (package(folder, name) for name in ("impi", "mpich", "mvapich"))
    intel = hydra(impi, f"I_MPI_FABRICS=shm I_MPI_ROOT={quoted(impi)}")
    yielding = "-genv I_MPI_WAIT_MODE 1 -genv I_MPI_SPIN_COUNT 1"
    return [
        open_mpi(package(folder, "openmpi")),
        Library("Intel MPI", mpich_compiler(mpich), intel, f"{intel} {yielding}"),
        *(
            Library(name, mpich_compiler(at), f"{hydra(at, 'UCX_TLS=self,sm')} -bind-to core", "")
            for name, at in (("MPICH", mpich), ("MVAPICH", mvapich))
        ),
    ]


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--prefix", type=Path, default=BENCH.parent / "build", help="Tutti's")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--packages",
        type=Path,
        metavar="FOLDER",
        help="compare with conda-forge's libraries, which micromamba installs in FOLDER",
    )
    return parser


def add_peer_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--peer",
        nargs=4,
        action="append",
        default=[],
        metavar=("NAME", "COMPILER", "LAUNCHER", "CROWDED_LAUNCHER"),
        help="another library's commands; the last is for more ranks than cores",
    )
