"""Getting packaged programs, and running them on Tutti and on their own MPI.

conda-forge's packages need micromamba, and are kept in the folder that TEST_PACKAGES names.
"""

import functools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import launch
from launch import PREFIX, CommandTest, mpiexec, run

launch.PATIENCE = 600
HERE = Path(__file__).resolve().parent
DEBIAN = Path("/usr")
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
OPEN_MPI_FLAGS = ("--oversubscribe", "--allow-run-as-root", "--bind-to", "none")
LOADED = re.compile(r"calling init: (\S+)")
FOREIGN_LIBRARY = re.compile(rf"{re.escape(str(PREFIX.resolve()))}/lib/\S*libmpi\.so\.\d+")
MPI_SYMBOL = re.compile(r"(?m) U ((?:P?MPIX?_|p?mpix?_|OMPI_|ompi_|__mpi_)\w+)")


@functools.cache
def environment(name, *packages, cuda=""):
    prefix = Path(os.environ["TEST_PACKAGES"], name)
    if not (prefix / "complete").exists():
        if not shutil.which("micromamba"):
            sys.exit("these checks need micromamba; `make binaries ONLY=Quick` does not")
        # A package that was built with CUDA runs without a GPU too, but the solver asks for one.
        variables = {"CONDA_OVERRIDE_CUDA": cuda, **os.environ}
        subprocess.run(["micromamba", "create", "-qy", "-p", prefix, "--override-channels",
                        "-c", "conda-forge", *packages], check=True, env=variables)
        (prefix / "complete").touch()
    return prefix


def conda_open_mpi():
    return environment("openmpi", "openmpi", "mpi4py", "numpy", "h5py=*=*openmpi*", "petsc4py")


@functools.cache
def symbols(path, option):
    return run("nm", "-D", option, path).stdout


class PackageTest(CommandTest):
    def output_on_tutti(self, ranks, *command, code=0, flags=(), env=ONE_THREAD, **options):
        """The loader's log shows that each rank had Tutti's library, whatever the program says."""
        logs = self.folder()
        watched = ("env", "LD_DEBUG=libs", f"LD_DEBUG_OUTPUT={logs}/log", *command)
        done = mpiexec(*flags, "-n", ranks, *watched, env=env, **options)
        self.assertEqual(done.returncode, code, done.stdout[-2000:] + done.stderr)
        processes = [LOADED.findall(log.read_text()) for log in logs.iterdir()]
        on_tutti = [paths for paths in processes if any(map(FOREIGN_LIBRARY.fullmatch, paths))]
        self.assertEqual(len(on_tutti), ranks)
        self.check_imports([*on_tutti[0], *filter(None, map(shutil.which, map(str, command)))])
        return done.stdout + done.stderr

    def check_imports(self, paths):
        """Each MPI symbol exists, also those that this run did not call."""
        needed = {name for path in paths for name in MPI_SYMBOL.findall(symbols(path, "-u"))}
        self.assertGreater(len(needed), 2)
        for path in paths:
            needed -= set(symbols(path, "--defined-only").split())
        self.assertEqual(needed, set())

    def output_on_peer(self, prefix, ranks, *command, **options):
        launcher = prefix / "bin" / ("mpiexec.openmpi" if prefix == DEBIAN else "mpiexec")
        flags = OPEN_MPI_FLAGS if (prefix / "bin/ompi_info").exists() else ()
        done = run(launcher, *flags, "-n", ranks, *command, env=ONE_THREAD, **options)
        self.assertEqual(done.returncode, 0, done.stdout[-2000:] + done.stderr)
        return done.stdout
