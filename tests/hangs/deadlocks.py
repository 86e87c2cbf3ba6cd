"""A job in which no rank can proceed is ended, with a report of what each waits for."""

import shutil
import unittest

from launch import MPIEXEC, CommandTest, mpiexec, run
from stuck import HOSTS, STUCK, place_of


class Deadlocks(CommandTest):
    def report(self, *arguments, env=None):
        done = mpiexec(*arguments, env={**HOSTS, **(env or {})})
        heading, *lines = done.stderr.splitlines()
        self.assertRegex(heading, "^mpiexec: deadlock: ")
        self.assertEqual(done.returncode, 1)
        return [line.strip() for line in lines]

    def test_ring(self):
        expected = [f"MPI_Recv at {place_of('receive')}",
                    "rank 0: receive from rank 1 with tag 7 on MPI_COMM_WORLD",
                    "rank 1: receive from rank 2 with tag 7 on MPI_COMM_WORLD",
                    "rank 2: receive from rank 0 with tag 7 on MPI_COMM_WORLD",
                    "cycle: rank 0 -> 1 -> 2 -> 0"]
        self.assertEqual(self.report("-n", 3, STUCK, "ring"), expected)
        self.assertEqual(self.report("--host", "a,b:2", STUCK, "ring"), expected)
        threaded = {"TUTTI_PROGRESS_THREAD": "on"}
        self.assertEqual(self.report("-n", 3, STUCK, "ring", env=threaded), expected)

    def test_many_ranks_fit_a_screen(self):
        lines = self.report("-n", 256, STUCK, "ring")
        self.assertLess(len(lines), 10)
        self.assertIn("ranks 3-255: the same, with other numbers", lines)
        self.assertRegex(lines[-1], r"^cycle: rank 0 -> 1 -> .* 7 -> \(248 more\) -> 0$")

    def test_near_misses(self):
        for layout in ("-n", 2), ("--host", "a,b"):
            self.assertEqual(self.report(*layout, STUCK, "wrong_tag")[1:3], [
                "rank 0: receive from rank 1 with tag 7 on MPI_COMM_WORLD",
                "near miss: a message from rank 1 with tag 8 has arrived"])

    def test_other_communicator_whose_name_stays_text(self):
        lines = self.report("-n", 2, STUCK, "wrong_communicator")
        at = lines.index("rank 1: receive from rank 1 (rank 0 of the job) with tag 7 on up?[2J%s?")
        self.assertRegex(lines[at + 1], "^near miss: .*rank 0 .* on another communicator$")

    def test_sends_say_why_they_wait(self):
        lines = self.report("-n", 2, STUCK, "large_sends")
        self.assertEqual(lines[1],
                         "rank 0: send 1048576 bytes to rank 1 with tag 1 on MPI_COMM_WORLD")
        self.assertIn("TUTTI_EAGER_LIMIT", lines[2])

    def test_buffering_can_be_turned_off(self):
        self.assertEqual(self.lines_of(mpiexec("-n", 2, STUCK, "empty_sends")), [])
        lines = self.report("-n", 2, STUCK, "empty_sends", env={"TUTTI_SEND_BUFFERING": "off"})
        self.assertRegex(lines[1], "^rank 0: send 0 bytes to rank 1")
        self.assertIn("TUTTI_SEND_BUFFERING", lines[2])

    def test_the_limit_on_unexpected_data_is_named(self):
        self.assertEqual(self.lines_of(mpiexec("-n", 2, STUCK, "flood")), [])
        for layout in ("-n", 2), ("--host", "a,b"):
            lines = self.report(*layout, STUCK, "flood", env={"TUTTI_UNEXPECTED_LIMIT": "64K"})
            self.assertIn("TUTTI_UNEXPECTED_LIMIT", lines[2])
            self.assertRegex(lines[-1], "^sends to ranks 0-1 .*TUTTI_UNEXPECTED_LIMIT$")

    def test_collectives(self):
        for layout in ("-n", 4), ("--host", "a:2,b:2"):
            lines = self.report(*layout, STUCK, "skipped_allreduce")
            self.assertRegex(lines[0], r"^MPI_Allreduce at stuck.c:\d+$")
            self.assertEqual(lines[1],
                             "ranks 0, 2-3: allreduce of 16 bytes by MPI_MAX on MPI_COMM_WORLD")
            self.assertEqual(lines[3], "rank 1: receive from rank 0 with tag 3 on MPI_COMM_WORLD")

    def test_different_roots(self):
        self.assertEqual(self.report("--host", "a,b", STUCK, "different_roots")[1:3], [
            "rank 0: bcast of 4 bytes with root 1 on MPI_COMM_WORLD",
            "rank 1: bcast of 4 bytes with root 0 on MPI_COMM_WORLD"])

    def test_other_waits(self):
        lines = self.report("--host", "a:3,b", STUCK, "assorted_waits")
        self.assertEqual([line.split()[0] for line in lines[:8:2]],
                         ["MPI_Probe", "MPI_Waitany", "MPI_Sendrecv_replace", "MPI_Finalize"])
        self.assertEqual(lines[1:6:2], [
            "rank 0: probe for a message from any rank with any tag on MPI_COMM_WORLD",
            "rank 1: receive from rank 0 with tag 5 on MPI_COMM_WORLD, or 1 other request",
            "rank 2: receive from rank 1 with tag 6 on MPI_COMM_WORLD"])

    def test_window_locks(self):
        for layout in ("-n", 2), ("--host", "a,b"):
            lines = self.report(*layout, STUCK, "crossed_locks")
            self.assertRegex(lines[0], "^MPI_Win_(lock|flush)")

    def test_sender_that_finalizes_on_another_host(self):
        lines = self.report("--host", "a,b", STUCK, "finalized_sender")
        self.assertEqual(lines[1], "rank 0: receive from rank 1 with tag 7 on MPI_COMM_WORLD")
        self.assertRegex(lines[2], "^MPI_Finalize at ")

    def test_threads_that_all_wait_or_are_parked(self):
        lines = self.report("-n", 2, STUCK, "waiting_threads", ":", "-n", 1, STUCK, "parked_thread")
        for tag in 7, 9:
            self.assertIn(f"rank 1: receive from rank 2 with tag {tag} on MPI_COMM_WORLD", lines)

    def test_without_debug_information(self):
        bare = self.folder() / "a $(b) c"
        shutil.copy(STUCK, bare)
        self.assertEqual(run("strip", bare).returncode, 0)
        self.assertRegex(self.report("-n", 1, bare, "ring")[0], r"^MPI_Recv at a \$\(b\) c\+0x\w+$")

    def test_without_addr2line(self):
        done = run(MPIEXEC, "-n", 1, STUCK, "ring", env={"PATH": "/nowhere"})
        self.assertRegex(done.stderr, r"deadlock.*\n  MPI_Recv at test_hangs_stuck\+0x")

    def test_without_a_launcher(self):
        self.assert_ends(run(STUCK, "ring"), 1,
                         "deadlock: .*MPI_Recv: receive from rank 0 with tag 7")


unittest.main()
