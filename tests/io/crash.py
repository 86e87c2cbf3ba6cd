"""What a job that is killed leaves in its files' folder."""

import os
import unittest

from launch import CommandTest, mpiexec


class Crash(CommandTest):
    def test_no_side_file_is_left(self):
        folder = self.folder()
        done = mpiexec("-n", 2, os.environ["TEST_CRASHER"], cwd=folder,
                       env={"TUTTI_PRETEND_HOSTS": "0,1"})
        self.assertEqual(done.returncode, 128 + 9, done.stderr)
        self.assertEqual(sorted(os.listdir(folder)), ["first", "second"])


if __name__ == "__main__":
    unittest.main()
