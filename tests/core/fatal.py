"""A fatal error ends the job with one message and its class as the exit code."""

import os
import subprocess
import unittest

MPI_ERR_RANK = 6
MPI_ERR_OTHER = 16


class FatalErrors(unittest.TestCase):
    def expect(self, ranks, failure, exit_code, message):
        mpiexec = os.environ["TEST_PREFIX"] + "/bin/mpiexec"
        command = [mpiexec, "-n", str(ranks), os.environ["TEST_FAILING"], failure]
        result = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
        self.assertEqual(result.returncode, exit_code, result.stderr)
        self.assertEqual(result.stderr.count(message), 1, result.stderr)
        self.assertEqual(result.stderr.count(f"rank {ranks - 1}"), 1, result.stderr)

    def test_bad_argument(self):
        message = "MPI_Send: dest is 7, but MPI_COMM_WORLD has ranks 0 to 2 (MPI_ERR_RANK)"
        self.expect(3, "rank", MPI_ERR_RANK, message)

    def test_abort(self):
        self.expect(3, "abort", 42, "MPI_Abort was called with error code 42")

    def test_added_class(self):
        self.expect(2, "own", MPI_ERR_OTHER, "the mesh is tangled")

    def test_before_init(self):
        self.expect(1, "early", MPI_ERR_OTHER, "MPI_Comm_size: called before MPI_Init")

    def test_after_finalize_whatever_handler_was_set(self):
        self.expect(1, "late", MPI_ERR_OTHER, "MPI_Comm_size: called after MPI_Finalize")


if __name__ == "__main__":
    unittest.main()
