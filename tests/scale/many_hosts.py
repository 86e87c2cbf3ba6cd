"""A job on many test hosts, each with its own agent: 250 with TEST_SAMPLE=all, or else 7."""

import os
import subprocess
import sys
import unittest

from launch import MPIEXEC, ROOT, CommandTest

COUNT = 250 if os.environ.get("TEST_SAMPLE") == "all" else 7

if "TEST_HOST_COUNT" not in os.environ:
    testbed = ROOT / "tests/testbed/with-hosts"
    os.execv(testbed, [testbed, str(COUNT), sys.executable, "-B", *sys.argv])


class ManyHosts(CommandTest):
    def test_they_start_reduce_and_end(self):
        hosts = [f"host{number + 1}" for number in range(COUNT)]
        settings = {"TUTTI_SPLIT_TREE_RANKS": "1"}
        if COUNT < 250:
            settings["TUTTI_LAUNCH_FANOUT"] = "2"  # for as deep a tree
        done = subprocess.run([MPIEXEC, "--host", ",".join(hosts), os.environ["TEST_REDUCER"]],
                              env={**os.environ, **settings}, stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, timeout=900)
        self.assertEqual(self.lines_of(done), sorted(f"{h} {sum(range(COUNT))}" for h in hosts))


unittest.main()
