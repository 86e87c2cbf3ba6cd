"""Jobs that wait for long are not accused of a deadlock while anything could yet help them."""

import os
import signal
import subprocess
import unittest

from launch import PATIENCE, CommandTest
from stuck import HOSTS, STUCK, pids_of


class Innocents(CommandTest):
    def start_on_both_layouts(self, *arguments, **settings):
        return [self.start(*layout, *arguments, env={**os.environ, **HOSTS, **settings})
                for layout in (("-n", 3), ("--host", "a,b:2"))]

    def test_jobs_that_get_there(self):
        jobs = [job for name in ("slow_rank", "slow_relay", "live_thread", "giving_up")
                for job in self.start_on_both_layouts(STUCK, name)]
        jobs += self.start_on_both_layouts(STUCK, "slow_rank", TUTTI_PROGRESS_THREAD="on")
        jobs.append(self.start("-n", 2, STUCK, "signalled_thread"))
        late = 'if [ "$TUTTI_RANK" = 1 ]; then sleep 1.6; fi; exec "$0" empty_sends'
        jobs += self.start_on_both_layouts("sh", "-c", late, STUCK)
        for job in jobs:
            errors = job.communicate(timeout=PATIENCE)[1]
            self.assertEqual((errors, job.returncode), ("", 0), job.args)

    def test_jobs_that_are_left_to_hang(self):
        jobs = self.start_on_both_layouts("--timeout", 2.5, STUCK, "open_port")
        jobs += self.start_on_both_layouts("--timeout", 2.5, STUCK, "ring", TUTTI_DEADLOCK="wait")
        for job in jobs:
            self.assertRegex(job.communicate(timeout=PATIENCE)[1], "^mpiexec: timeout", job.args)

    def test_a_stopped_rank_is_waited_for(self):
        for job in self.start_on_both_layouts(STUCK, "stopping_ring"):
            stopped = pids_of(job, 1)[1]
            with self.assertRaises(subprocess.TimeoutExpired):
                job.wait(timeout=2)
            os.kill(stopped, signal.SIGCONT)
            self.assertRegex(job.communicate(timeout=PATIENCE)[1], "^mpiexec: deadlock")


unittest.main()
