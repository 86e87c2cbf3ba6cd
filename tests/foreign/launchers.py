"""Real launchers, on a Slurm cluster of two hosts."""

import os
import sys
import unittest
from pathlib import Path

from launch import MPIEXEC, ROOT, run
from members import ACTOR, DEPARTURES, MEMBER, MembersTest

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
HELLO = (ACTOR, "init", "introduce", "finalize")


def world(size):
    return [f"{rank} of {size}, app 0, sum {sum(range(size))}" for rank in range(size)]


class AnyLauncher:
    """`command(hosts)` starts a rank on each host of a list such as "1212"."""

    def launch(self, hosts, *command):
        return run(*self.command(hosts), *command)

    def assert_fails(self, done, message, code=None):
        self.assertIn(message, done.stderr)
        self.assertNotIn("survived", done.stdout)
        self.assertNotEqual(done.returncode, 0)
        if code:
            self.assertEqual(done.returncode, code)

    def test_layout(self):
        members = self.members_of(self.launch("1212", MEMBER), "1212")
        self.assertEqual([member["name"] for member in members], [f"host{n}" for n in "1212"])

    def test_messages_across_hosts(self):
        done = self.launch("1122", ACTOR, "init", "exchange=300000", "introduce", "finalize")
        self.assertEqual(self.lines_of(done), world(4))

    def leave_session(self, way, hosts="12"):
        return self.launch(hosts, "env", "-C", self.folder(), DEPARTURES, "sender_leaves", way)

    def test_a_rank_that_leaves_after_its_session(self):
        self.assertEqual(self.lines_of(self.leave_session("wait")), ["received"])
        self.assertEqual(self.lines_of(self.leave_session("_exit", "11")), ["received"])

    def test_abort_in_a_later_session(self):
        self.assert_fails(self.launch("11", DEPARTURES, "abort_later"), "error code 7", 7)

    def test_what_a_rank_runs_is_another_job(self):
        hello = " ".join(HELLO)
        done = self.launch("11", ACTOR, "init", f"system={hello}; {MPIEXEC} -n 3 {hello}",
                           "introduce", "finalize", f"system={hello}")
        self.assertEqual(self.lines_of(done), sorted(world(1) * 4 + world(3) * 2 + world(2)))

    def test_abort(self):
        done = self.launch("111", ACTOR, "init", "1:abort=7", "barrier", "say=survived")
        self.assert_fails(done, "rank 1: MPI_Abort was called with error code 7", 7)


class AnySlurm(AnyLauncher):
    def command(self, hosts):
        order = "cyclic" if hosts == "1212" else "block"
        nodes = ",".join(f"host{number}" for number in sorted(set(hosts)))
        return (*SRUN, f"--mpi={self.plugin}", "-n", len(hosts), "-w", nodes, "-m", order,
                "-N", len(set(hosts)), "--ntasks-per-node", hosts.count("1"))

    def test_a_rank_that_exits_at_once_after_its_session(self):
        self.assertEqual(self.lines_of(self.leave_session("_exit")), ["received"])


class SlurmPmi2(AnySlurm, MembersTest):
    plugin = "pmi2"

    def test_a_dead_rank_ends_the_job(self):
        for hosts, death, wait in (("111", "1:raise=9", "receive=1"), ("11", "0:exit=0", "probe"),
                                   ("12", "1:raise=9", "finalize")):
            done = self.launch(hosts, ACTOR, "init", "barrier", death, wait, "say=survived")
            self.assert_fails(done, f"rank {death[0]} has ended without calling MPI_Finalize")

    def test_abort_ends_ranks_that_are_outside_mpi(self):
        done = self.launch("11", ACTOR, "init", "1:abort=7", "hang")
        self.assert_fails(done, "error code 7")

    def test_no_plugin(self):
        done = run(*SRUN, "--mpi=none", "-n", 2, ACTOR, "init", "say=survived")
        self.assert_fails(done, f"use srun --mpi=pmi2 -n 2 {ACTOR}", 16)


class SlurmPmix(AnySlurm, MembersTest):
    plugin = "pmix"

    def test_handlers_and_environment_stay(self):
        done = run(*self.command("1"), ACTOR, "describe", "init", "describe", "finalize")
        before, after = (line.split(", ") for line in done.stdout.splitlines())
        self.assertEqual((after[0], after[2]), (before[0], before[2]))

    def test_mpiexec_as_a_task(self):
        done = self.launch("11", MPIEXEC, "--host", "localhost:3", "-n", 3, *HELLO)
        self.assertEqual(self.lines_of(done), sorted(world(3) * 2))


@unittest.skipUnless(UNPACKED.exists(), "scripts/unpack-launchers has not been run")
class Hydra(AnyLauncher, MembersTest):
    def command(self, hosts):
        return (UNPACKED / "hydra", "-launcher", "rsh", "-launcher-exec", RSH, "-n", len(hosts),
                "-hosts", "host1:2,host2:2" if hosts == "1122" else
                ",".join(f"host{number}" for number in sorted(set(hosts))))

    def test_a_port_and_two_programs(self):
        done = run(UNPACKED / "hydra", "-pmi-port", "-n", 1, MEMBER, ":", "-n", 2, MEMBER)
        self.assertEqual([member["app"] for member in self.members_of(done, "111")], [0, 1, 1])

    def test_hydra_under_a_rank(self):
        inner = f"system={UNPACKED}/hydra -n 2 {' '.join(HELLO)}"
        done = self.launch("11", ACTOR, "init", inner, "finalize")
        self.assertEqual(self.lines_of(done), sorted(world(2) * 2))

    def test_an_early_exit_is_named(self):
        done = self.launch("11", ACTOR, "init", "1:exit=3", "barrier", "say=survived")
        self.assert_fails(done, "rank 1 exits without calling MPI_Finalize")

    def test_an_error_before_init(self):
        done = run(UNPACKED / "hydra", "-n", 1, ACTOR, "abort=5", ":", "-n", 1, *HELLO)
        self.assert_fails(done, "rank 0: MPI_Abort: called before MPI_Init", 16)


@unittest.skipUnless(UNPACKED.exists(), "scripts/unpack-launchers has not been run")
class OpenMpi(AnyLauncher, MembersTest):
    mpirun = (UNPACKED / "open-mpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
              "--mca", "plm_rsh_agent", RSH, "-x", "LSAN_OPTIONS")

    def command(self, hosts):
        slots = ",".join(f"host{number}:{hosts.count(number)}" for number in sorted(set(hosts)))
        order = "node" if hosts == "1212" else "slot"
        return (*self.mpirun, "-n", len(hosts), "--host", slots, "--map-by", order)

    def test_two_programs(self):
        done = run(*self.mpirun, "-n", 1, MEMBER, ":", "-n", 2, "-x", "LSAN_OPTIONS", MEMBER)
        self.assertEqual([member["app"] for member in self.members_of(done, "111")], [0, 1, 1])


unittest.main()
