"""How programs that use sessions end."""

import os
import unittest

from launch import MAY_LEAK, CommandTest, mpiexec

PROGRAM = os.environ["TEST_LIFETIMES"]
MPI_ERR_COMM, MPI_ERR_OTHER = 5, 16


class Endings(CommandTest):
    def test_in_silence(self):
        for order in "alone", "after_world", "some_across_finalize", "at_exit", "only_rank_0":
            with self.subTest(order):
                environment = MAY_LEAK if order == "alone" else None  # in a child that it forks
                done = mpiexec("-n", 2, PROGRAM, order, env=environment)
                self.assertEqual(self.lines_of(done), [])

    def test_finalize_waits_for_no_unrelated_rank(self):
        environment = {"TEST_FILE": str(self.folder() / "finalized")}
        self.assertEqual(self.lines_of(mpiexec("-n", 2, PROGRAM, "unrelated", env=environment)), [])

    def test_a_session_left_open(self):
        done = mpiexec("-n", 1, PROGRAM, "left_open", env=MAY_LEAK)
        self.assert_ends(done, 0, "warning: rank 0 exited")

    def test_waiting_for_a_rank_that_has_ended(self):
        for order in "deserted", "deserted_after_world":
            with self.subTest(order):
                done = mpiexec("-n", 2, PROGRAM, order)
                self.assert_ends(done, 1, "rank 0 .*, but rank 1 is still waiting for it in MPI_")

    def test_the_world_needs_mpi_init(self):
        done = mpiexec("-n", 1, PROGRAM, "world_without_init")
        self.assert_ends(done, MPI_ERR_COMM, "MPI_COMM_WORLD exists only between MPI_Init and")

    def test_a_call_after_the_last_session(self):
        done = mpiexec("-n", 1, PROGRAM, "after_last_session")
        self.assert_ends(done, MPI_ERR_OTHER, "called after the last MPI_Session_finalize")


unittest.main()
