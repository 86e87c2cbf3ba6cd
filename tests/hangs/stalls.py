"""A job that only polls gets one notice and goes on, and one that works between polls gets none."""

import os
import re
import select
import unittest

from launch import PATIENCE, CommandTest
from stuck import HOSTS, STUCK, place_of

NOTICE = rf"""mpiexec: for \d+ s every rank has only polled or waited, .*; the job goes on
  MPI_Iprobe at {place_of("poll")}
    rank 0: a test that failed, held up by rank 1; queues: .*
    rank 2: a test that failed, held up by rank 0; queues: .*
  MPI_Recv at {place_of("receive")}
    rank 1: receive from rank 2 with tag 7 on MPI_COMM_WORLD; for .*
"""


class Stalls(CommandTest):
    def start_job(self, *arguments, seconds="1"):
        return self.start(*arguments, env={**os.environ, **HOSTS, "TUTTI_STALL_TIME": seconds})

    def end(self, job):
        """What it has said, apart from the verdict."""
        self.assertIsNone(job.poll())
        job.terminate()
        errors = job.communicate(timeout=PATIENCE)[1]
        self.assertIn("mpiexec: the job was ended by signal 15", errors)
        return re.sub("mpiexec: (the job was ended|waiting for the ranks).*\n", "", errors)

    def test_only_idle_jobs_get_a_notice(self):
        quiet = [self.start_job("-n", 2, STUCK, f"polling_between_{deed}")
                 for deed in ("work", "messages", "barriers", "puts")]
        quiet.append(self.start_job("-n", 3, STUCK, "polling", seconds="0"))
        # One after the other, which gives the first and the quiet ones time to say too much.
        idle = []
        for layout in ("--tag-output", "-n", 3), ("--host", "a,b:2"):
            idle.append(self.start_job(*layout, STUCK, "polling"))
            self.assertTrue(select.select([idle[-1].stderr], [], [], PATIENCE)[0])
        for job in idle:
            self.assertRegex(self.end(job), rf"\A{NOTICE}\Z")
        for job in quiet:
            self.assertEqual(self.end(job), "", job.args)


unittest.main()
