"""`tutti status` and --timeout show what a running job's ranks are doing."""

import os
import re
import signal
import unittest
from pathlib import Path

from launch import PATIENCE, PREFIX, CommandTest, mpiexec, run
from stuck import HOSTS, STUCK, pids_of, place_of

SECONDS = r"for [\d.-]+ s"
EXPECTED = rf"""  computing, or in calls that do not wait
    rank 0; queues: 0 posted, 2 unexpected
  MPI_Recv at {place_of("receive")}
    rank 1: receive from rank 0 with tag 4 on MPI_COMM_WORLD; {SECONDS}; queues: 1 posted, 0 unex.*
  MPI_Bcast at stuck.c:\d+
    ranks 2-3: bcast of 4 bytes with root 0 on MPI_COMM_WORLD; {SECONDS}; .*
"""


def status(*arguments):
    return run(PREFIX / "bin" / "tutti", "status", *arguments)


class Status(CommandTest):
    def start_waiting(self, *layout, **options):
        job = self.start(*layout, STUCK, "awaiting_input", env={**os.environ, **HOSTS}, **options)
        return job, pids_of(job, 4)

    def assert_shows(self, pattern, *arguments):
        self.assert_soon(lambda: re.search(pattern, status(*arguments).stdout), pattern)

    def assert_finishes(self, job):
        self.assertEqual((job.communicate("\n", timeout=PATIENCE)[1], job.returncode), ("", 0))

    def test_a_job_goes_on_afterwards(self):
        for layout in ("-n", 4), ("--host", "a:2,b:2"):
            job, _ = self.start_waiting(*layout)
            heading = f"job {job.pid}: .*stuck on 4 ranks, running .*"
            self.assert_shows(rf"\A{heading}\n{EXPECTED}\Z", job.pid)
            self.assert_finishes(job)

    def test_time_in_a_call(self):
        job, _ = self.start_waiting("-n", 4)
        self.assert_shows(r"rank 1: .*; for [1-9]\d*\.\d s", job.pid)

    def test_every_job_and_every_rank(self):
        for job in [self.start_waiting("-n", 4)[0] for _ in range(2)]:
            self.assert_shows(rf"job {job.pid}: .*\n(  .*\n)*"
                              r"    rank 2: bcast.*\n    rank 3: bcast",
                              "--all")

    def test_a_stopped_rank(self):
        job, pids = self.start_waiting("-n", 4)
        os.kill(pids[0], signal.SIGSTOP)
        self.assert_shows("  stopped by a signal or a debugger\n    rank 0;", job.pid)
        os.kill(pids[0], signal.SIGCONT)
        self.assert_finishes(job)

    def test_a_suspended_job(self):
        for layout in ("-n", 4), ("--host", "a:2,b:2"):
            job, _ = self.start_waiting(*layout, start_new_session=False, preexec_fn=os.setpgrp)
            self.assert_shows(r"rank 1: .*; for [1-9].*\n.*\n.*ranks 2-3: .*; for [1-9]", job.pid)
            # As from a terminal, whose group would hold the agent and its ranks too.
            agent = int(Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text())
            groups = {job.pid, os.getpgid(agent)}
            for group in groups:
                os.killpg(group, signal.SIGTSTP)
            self.assert_shows(rf"""\n  stopped by a signal or a debugger
    rank 0; queues: 0 posted, 2 unexpected
  stopped in MPI_Recv at {place_of("receive")}
    rank 1: receive from rank 0 with tag 4 on MPI_COMM_WORLD; queues: .*
  stopped in MPI_Bcast at .*
    ranks 2-3: bcast""", job.pid)
            for group in groups:
                os.killpg(group, signal.SIGCONT)
            self.assert_finishes(job)

    def test_ranks_outside_mpi(self):
        job = self.start("-n", 1, "true", ":", "-n", 2, "sleep", 60)
        self.assert_shows("  ended\n    rank 0\n  before MPI_Init\n    ranks 1-2\n", job.pid)

    def test_a_loop_of_tests(self):
        job = self.start("-n", 2, STUCK, "polling")
        self.assert_shows(rf"  MPI_Iprobe at {place_of('poll')}\n    rank 0: .*rank 1", job.pid)

    def test_timeout(self):
        read_end, write_end = os.pipe()
        self.addCleanup(os.close, write_end)
        self.addCleanup(os.close, read_end)
        # On a loaded machine, the time may be up before the ranks are in their places.
        for seconds in 1, 4, 16:
            done = mpiexec("--timeout", seconds, "-n", 4, STUCK, "awaiting_input", stdin=read_end)
            expected = rf"\Ampiexec: timeout: .* after {seconds} s\n{EXPECTED}\Z"
            if re.search(expected, done.stderr):
                break
        self.assertRegex(done.stderr, expected)
        self.assertEqual(done.returncode, 124)

    def test_bad_requests(self):
        self.assert_ends(status(os.getpid()), 1, "no running mpiexec of yours")
        self.assert_ends(status("soon"), 2, "process number")
        self.assert_ends(status(1, 2), 2, "at most one")


unittest.main()
