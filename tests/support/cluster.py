"""Real launchers, on a Slurm cluster of two hosts. Importing this runs the script again in there.

Each class's `command(hosts)` starts a rank on each host of a list such as "1212"."""

import os
import sys
from pathlib import Path

from launch import ROOT, run

if not os.environ.get("SLURM_CONF", "").startswith("/run/test-slurm/"):
    hosts, slurm = ROOT / "tests/testbed/with-hosts", ROOT / "tests/testbed/with-slurm"
    os.execv(hosts, [hosts, "2", slurm, sys.executable, "-B", *sys.argv])

# Steps of one allocation start at once, where a job may queue behind the last one's clean-up.
run("salloc", "--no-shell", "--nodes", 2, "--exclusive", check=True)
SRUN = ("srun", "--jobid", 1, "--overlap")

UNPACKED = Path.home() / ".cache/tutti-launchers"
RSH = Path(os.environ["TEST_HOME"], "shell")  # Open MPI sends a whole script
RSH.write_text('#!/bin/sh\nhost=$1\nshift\nexec "$TEST_HOME/enter" "$host" sh -c "$*"\n')
RSH.chmod(0o755)


class Slurm:
    def command(self, hosts):
        order = "cyclic" if hosts == "1212" else "block"
        nodes = ",".join(f"host{number}" for number in sorted(set(hosts)))
        return (*SRUN, f"--mpi={self.plugin}", "-n", len(hosts), "-w", nodes, "-m", order,
                "-N", len(set(hosts)), "--ntasks-per-node", hosts.count("1"))


class SlurmPmi2(Slurm):
    plugin = "pmi2"


class SlurmPmix(Slurm):
    plugin = "pmix"


class Hydra:
    def command(self, hosts):
        return (UNPACKED / "hydra", "-launcher", "rsh", "-launcher-exec", RSH, "-n", len(hosts),
                "-hosts", "host1:2,host2:2" if hosts == "1122" else
                ",".join(f"host{number}" for number in sorted(set(hosts))))


class OpenMpi:
    mpirun = (UNPACKED / "open-mpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
              "--mca", "plm_rsh_agent", RSH, "-x", "LSAN_OPTIONS")

    def command(self, hosts):
        slots = ",".join(f"host{number}:{hosts.count(number)}" for number in sorted(set(hosts)))
        order = "node" if hosts == "1212" else "slot"
        return (*self.mpirun, "-n", len(hosts), "--host", slots, "--map-by", order)


def launchers_for(test):
    """Those that this machine has. If any is missing, the test has not passed as a whole."""
    if not UNPACKED.exists():
        with test.subTest("Hydra and mpirun"):
            test.skipTest("scripts/unpack-launchers has not been run")
    return [SlurmPmi2, SlurmPmix] + [Hydra, OpenMpi] * UNPACKED.exists()
