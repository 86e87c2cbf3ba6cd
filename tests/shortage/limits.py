"""Jobs run under the limits that batch systems set, or are told which one is too small."""

import os
import unittest

from launch import MPIEXEC, CommandTest, run

SPENDER = os.environ["TEST_SPENDER"]


def limited(option, mebibytes, ranks, rounds, window_mebibytes):
    launcher = (MPIEXEC, "-n", ranks) if ranks else ()
    return run("bash", "-c", f'ulimit {option} {mebibytes * 1024} && exec "$@"', "bash", *launcher,
               SPENDER, rounds, window_mebibytes)


class FileSize(CommandTest):
    def test_small_jobs_need_little(self):
        for ranks in (0, 2, 5):
            self.assertEqual(self.lines_of(limited("-f", 4, ranks, 2, 0)), [])

    def test_freed_memory_is_used_again(self):
        self.assertEqual(self.lines_of(limited("-f", 100, 3, 60, 5)), [])

    def test_many_ranks(self):
        self.assertEqual(self.lines_of(limited("-f", 256, 40, 2, 1)), [])

    def test_the_limit_is_named(self):
        for arguments in ((0, 0, 1, 0), (0, 2, 1, 0), (20, 2, 1, 30)):
            done = limited("-f", *arguments)
            self.assertIn(f"(ulimit -f) is {arguments[0] * 1024} KiB", done.stderr)
            self.assertIn(done.returncode, range(1, 128))


class Addresses(CommandTest):
    def test_many_ranks(self):
        self.assertEqual(self.lines_of(limited("-v", 1024, 260, 1, 0)), [])

    def test_the_limit_is_named(self):
        self.assertIn("(ulimit -v) is 307200 KiB", limited("-v", 300, 4, 1, 100).stderr)


unittest.main()
