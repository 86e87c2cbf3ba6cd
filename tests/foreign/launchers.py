"""Real launchers, on a Slurm cluster of two hosts."""

import unittest

import cluster
from cluster import SRUN, UNPACKED
from launch import MPIEXEC, run
from members import ACTOR, DEPARTURES, MEMBER, MembersTest

HELLO = (ACTOR, "init", "introduce", "finalize")


def world(size):
    return [f"{rank} of {size}, app 0, sum {sum(range(size))}" for rank in range(size)]


class AnyLauncher:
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
    def test_a_rank_that_exits_at_once_after_its_session(self):
        self.assertEqual(self.lines_of(self.leave_session("_exit")), ["received"])


class SlurmPmi2(cluster.SlurmPmi2, AnySlurm, MembersTest):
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


class SlurmPmix(cluster.SlurmPmix, AnySlurm, MembersTest):
    def test_handlers_and_environment_stay(self):
        done = run(*self.command("1"), ACTOR, "describe", "init", "describe", "finalize")
        before, after = (line.split(", ") for line in done.stdout.splitlines())
        self.assertEqual((after[0], after[2]), (before[0], before[2]))

    def test_mpiexec_as_a_task(self):
        done = self.launch("11", MPIEXEC, "--host", "localhost:3", "-n", 3, *HELLO)
        self.assertEqual(self.lines_of(done), sorted(world(3) * 2))


@unittest.skipUnless(UNPACKED.exists(), "scripts/unpack-launchers has not been run")
class Hydra(cluster.Hydra, AnyLauncher, MembersTest):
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
class OpenMpi(cluster.OpenMpi, AnyLauncher, MembersTest):
    def test_two_programs(self):
        done = run(*self.mpirun, "-n", 1, MEMBER, ":", "-n", 2, "-x", "LSAN_OPTIONS", MEMBER)
        self.assertEqual([member["app"] for member in self.members_of(done, "111")], [0, 1, 1])


unittest.main()
