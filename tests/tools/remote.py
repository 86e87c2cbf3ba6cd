"""What the tests of jobs on several hosts share."""

import os
import sys
import unittest
from pathlib import Path

from launch import ROOT, CommandTest, is_running, run

ACTOR = os.environ["TEST_ACTOR"]
TESTBED = ROOT / "tests" / "testbed"
LOCAL_RSH = TESTBED / "local-rsh"
HELLO = ("init", "exchange=300000", "introduce", "finalize")


def world(size):
    return [f"{rank} of {size}, app 0, sum {sum(range(size))}" for rank in range(size)]


def may_isolate():
    return not run("unshare", "--user", "--map-root-user", "--net", "true").returncode


def status_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def parent_of(pid):
    return int(status_of(pid)[1])


class RemoteTest(CommandTest):
    def start_hanging(self, *arguments, ranks, env=None):
        """Returns the job, and its ranks' process ids in rank order."""
        script = 'echo $TUTTI_RANK $$; exec "$0" hang'
        job = self.start("-n", ranks, *arguments, "sh", "-c", script, ACTOR,
                         env={**os.environ, **(env or {})})
        lines = [job.stdout.readline().split() for _ in range(ranks)]
        return job, [int(pid) for _, pid in sorted(lines)]

    def assert_all_end(self, pids):
        self.assert_soon(lambda: not any(map(is_running, pids)), "a process was left running")

    def script(self, text):
        path = self.folder() / "script"
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)
        return str(path)


def main_on_this_machine():
    os.environ.update(TUTTI_RSH=f"'{LOCAL_RSH}'", TUTTI_INTERFACE="lo")
    unittest.main()


def main_inside(testbed, *arguments):
    """Runs the tests in a test bed, which exits with 77 if it cannot be had."""
    if "TEST_IS_INSIDE" not in os.environ:
        os.environ["TEST_IS_INSIDE"] = "yes"
        os.execv(TESTBED / testbed, [testbed, *arguments, sys.executable, "-B", *sys.argv])
    unittest.main()
