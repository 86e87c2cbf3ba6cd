"""Waiting for a rank that has left ends the job with a message, instead of hanging."""

import os
import subprocess
import unittest

CALLS = ["Recv", "Probe", "Ssend", "Send", "Waitall", "Waitany", "Barrier", "wildcard", "flood"]


def run(departure, call, ranks=2, options=()):
    mpiexec = os.path.join(os.environ["TEST_PREFIX"], "bin", "mpiexec")
    command = [mpiexec, *options, "-n", str(ranks)]
    command += [os.environ["TEST_DESERTER"], departure, call]
    return subprocess.run(command, capture_output=True, text=True, timeout=10, check=False)


class Desertion(unittest.TestCase):
    def test_needing_a_rank_that_left_is_an_error(self):
        for departure in "finalize", "exit":
            for call in CALLS:
                with self.subTest(departure=departure, call=call):
                    job = run(departure, call)
                    self.assertNotEqual(job.returncode, 0)
                    self.assertNotIn("went on", job.stdout)
                    self.assertRegex(job.stderr, "MPI_Finalize|finalized|finished|exited")
                    if call != "wildcard":
                        self.assertIn("rank 1", job.stderr)

    def test_several_ranks_that_need_it_do_not_wait_for_each_other(self):
        cases = [("finalize", "Ibarrier")]
        cases += [("exit", c) for c in ("Ibarrier", "Ibarrier and Test", "late Barrier")]
        for departure, call in cases:
            with self.subTest(departure=departure, call=call):
                job = run(departure, call, ranks=3)
                self.assertEqual(job.returncode, 1)
                self.assertRegex(job.stderr, r"^mpiexec: rank 1 .* for it in MPI_\w+ at .*\n$")

    def test_polling_for_a_rank_that_exited_without_finalizing(self):
        job = run("exit", "Iprobe")
        self.assertEqual(job.returncode, 1)
        self.assertRegex(job.stderr, r"^mpiexec: rank 1 exited .* for it in MPI_Iprobe at \S+\n$")

    def test_the_progress_thread_does_not_hide_it(self):
        job = run("finalize", "Waitall", options=["-x", "TUTTI_PROGRESS_THREAD=on"])
        self.assertEqual(job.returncode, 1)
        self.assertIn("rank 1 called MPI_Finalize", job.stderr)

    def test_a_long_poll_for_another_rank_is_no_error(self):
        job = run("exit", "nothing", ranks=3)
        self.assertEqual((job.returncode, job.stdout), (0, "went on\n"))
        self.assertRegex(job.stderr, "rank 0 tests for a message .* rank 1 has exited")
        self.assertIn("warning: rank 1 exited without calling MPI_Finalize", job.stderr)

    def test_a_rank_that_is_not_needed_may_leave(self):
        job = run("finalize", "nothing")
        self.assertEqual((job.returncode, job.stdout, job.stderr), (0, "went on\n", ""))


if __name__ == "__main__":
    unittest.main()
