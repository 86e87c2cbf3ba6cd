"""Reports and status under real launchers, on a Slurm cluster of two hosts."""

import os
import re
import subprocess
import unittest
from pathlib import Path

from cluster import SlurmPmi2, SlurmPmix, launchers_for
from launch import PATIENCE, PREFIX, CommandTest, is_running, run
from stuck import STUCK, place_of

RING = f"""tutti: deadlock: every rank is waiting, and no message is on its way
  MPI_Recv at {place_of("receive")}
    rank 0: receive from rank 1 with tag 7 on MPI_COMM_WORLD
    rank 1: receive from rank 0 with tag 7 on MPI_COMM_WORLD
  cycle: rank 0 -> 1 -> 0
"""


def watchers():
    def name(path):
        try:
            return path.read_text()
        except OSError:
            return ""

    return [path.parent.name for path in Path("/proc").glob("[0-9]*/comm")
            if name(path) == "tutti-watcher\n" and is_running(path.parent.name)]


class Launched(CommandTest):
    def launch(self, launcher, hosts, *command, **settings):
        job = subprocess.Popen(
            [*map(str, launcher().command(hosts)), "env",
             *(f"{name}={value}" for name, value in settings.items()), STUCK, *command],
            text=True, **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE))
        self.addCleanup(job.__exit__, None, None, None)
        self.addCleanup(job.terminate)
        return job

    def ending_of(self, job, code, text=None):
        errors = job.communicate(text, timeout=PATIENCE)[1]
        self.assertEqual(job.returncode, code, (job.args, errors))
        return errors

    def assert_nothing_is_left(self):
        self.assert_soon(lambda: not watchers(), "a watcher outlives its job")

    def test_endings(self):
        """The jobs mostly sleep, so they all run at once."""
        rings = [self.launch(launcher, hosts, "ring")
                 for launcher in launchers_for(self) for hosts in ("11", "12")]
        threads = self.launch(SlurmPmix, "11", "waiting_threads")
        finalizing = self.launch(SlurmPmi2, "12", "finalized_sender")
        finalized = self.launch(SlurmPmi2, "11", "finalized_sender")
        vanished = self.launch(SlurmPmi2, "11", "vanished_sender")
        innocents = [self.launch(SlurmPmix, "1122", "slow_rank"),
                     self.launch(SlurmPmix, "12", "live_thread")]
        for job in rings:
            errors = self.ending_of(job, 1)
            self.assertEqual((errors.count(RING), errors.count("tutti: ")), (1, 1), errors)
        self.assertIn("rank 1: receive from rank 0 with tag 9", self.ending_of(threads, 1))
        self.assertRegex(self.ending_of(finalizing, 1), "deadlock.*\n.*\n.*\n  MPI_Finalize at ")
        call = f"in MPI_Recv at {place_of('receive')}"
        self.assertIn(f"rank 1 called MPI_Finalize, but rank 0 is still waiting for it {call}",
                      self.ending_of(finalized, 1))
        self.assertIn(f"rank 1 has ended without calling MPI_Finalize, while rank 0 is {call}",
                      self.ending_of(vanished, 1))
        for job in innocents:
            self.assertEqual(self.ending_of(job, 0), "")
        self.assert_nothing_is_left()

    def test_status_on_each_host_and_the_notice(self):
        polling = self.launch(SlurmPmix, "12", "polling", TUTTI_STALL_TIME=1)
        job = self.launch(SlurmPmi2, "1122", "awaiting_input")
        pids = dict(map(int, job.stdout.readline().split()) for _ in range(4))
        for host, leader in ("host1", pids[0]), ("host2", pids[2]):
            command = (Path(os.environ["TEST_HOME"], "enter"), host, PREFIX / "bin/tutti", "status")
            expected = (f"job {leader}: .*stuck on 4 ranks.*\n  computing.*\n    rank 0;.*\n"
                        f"  MPI_Recv at {place_of('receive')}\n.*\n  MPI_Bcast.*\n    ranks 2-3: ")
            self.assert_soon(lambda: re.match(expected, run(*command, leader).stdout), host)
        self.assertEqual(self.ending_of(job, 0, "\n"), "")
        self.assertRegex(polling.stderr.readline(), "^tutti: for .* only polled or waited")
        self.assertIsNone(polling.poll())
        polling.terminate()
        self.assert_nothing_is_left()

    def test_a_job_does_not_need_its_watchers(self):
        job = self.launch(SlurmPmi2, "1122", "awaiting_input")
        for _ in range(4):
            job.stdout.readline()
        self.assertEqual(len(watchers()), 2)
        os.kill(int(watchers()[0]), 9)
        self.assertEqual(self.ending_of(job, 0, "\n"), "")
        self.assert_nothing_is_left()
        job = self.launch(SlurmPmi2, "11", "awaiting_input", TUTTI_WATCHER="off")
        job.stdout.readline()
        self.assertEqual(watchers(), [])
        self.assertEqual(self.ending_of(job, 0, "\n"), "")


unittest.main()
