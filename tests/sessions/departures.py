"""Sessions begin without the other ranks, and a process may end in any way after its last one."""

import os
import subprocess
import unittest

from launch import PATIENCE, ROOT, CommandTest

PROGRAM = os.environ["TEST_DEPARTURES"]
ONE_HOST, TWO_HOSTS = ("--host", "localhost:3"), ("--host", "a,b")
os.environ.update(TUTTI_RSH=str(ROOT / "tests/testbed/local-rsh"), TUTTI_INTERFACE="lo")


class Departures(CommandTest):
    def begin(self, layout, ranks, words, **options):
        options.setdefault("cwd", self.folder())
        return self.start(*layout, "-n", ranks, PROGRAM, *words.split(), **options)

    def end_of(self, job):
        output, errors = job.communicate(timeout=PATIENCE)
        return subprocess.CompletedProcess(job.args, job.returncode, output, errors)

    def assert_all_print(self, lines, ranks, scenes, layouts=(ONE_HOST, TWO_HOSTS)):
        """The jobs mostly wait, so those of a layout run at once."""
        for layout in layouts:
            for job in [self.begin(layout, ranks, words) for words in scenes]:
                with self.subTest(job.args[1:]):
                    self.assertEqual(self.lines_of(self.end_of(job)), lines)

    def test_what_was_sent_arrives(self):
        ways = ("_exit", "exec", "wait", "large _exit", "large buffered exec", "large freed _exit",
                "disconnect _exit")
        self.assert_all_print(["received"], 2, [f"sender_leaves {way}" for way in ways])

    def test_what_was_sent_to_another_job_arrives(self):
        jobs = []
        for way in "_exit", "large disconnect exec", "wait":
            for hosts in "0", "1":
                folder, far = self.folder(), {**os.environ, "TUTTI_PRETEND_HOSTS": hosts}
                jobs += [(self.begin((), 1, f"sender_leaves accept {way}", cwd=folder), []),
                         (self.begin((), 1, f"sender_leaves connect {way}", cwd=folder, env=far),
                          ["received"])]
        for job, lines in jobs:
            with self.subTest(job.args[1:]):
                self.assertEqual(self.lines_of(self.end_of(job)), lines)

    def test_a_reply_is_not_left_behind(self):
        self.assert_all_print(["sent"], 2, ["receiver_leaves _exit"], [ONE_HOST])

    def test_finalizing_needs_no_peer_that_is_done(self):
        self.assert_all_print([], 2, ["peer_is_outside", "peer_is_outside disconnect"])

    def test_a_send_to_a_rank_that_has_left_can_be_cancelled(self):
        self.assert_all_print([], 2, ["cancel_late", "cancel_late _exit"])

    def test_opening_waits_for_no_rank(self):
        layouts = ONE_HOST, ("--host", "a,b,localhost"), ("--host", "localhost,a,b")
        self.assert_all_print([], 3, ["late_rank"], layouts)

    def test_ranks_with_and_without_the_world(self):
        self.assert_all_print([], 3, ["beside_world"], [("--host", "a,b,c")])

    def test_polling_after_an_unrelated_rank_has_left(self):
        self.assert_all_print([], 3, ["poller", "poller unused", "poller after_world"])
        done = self.end_of(self.begin(ONE_HOST, 3, "poller left_open"))
        self.assert_ends(done, 0, "warning: rank 2 exited without calling MPI_Finalize")

    def test_a_wildcard_is_judged_by_its_communicator(self):
        for layout in ONE_HOST, TWO_HOSTS:
            job = self.begin(layout, 3, "deserted_wildcard _exit")
            self.assert_ends(self.end_of(job), 1, "rank 1 called MPI_Finalize, but rank 0 is still")


unittest.main()
