"""Collectives that differ between ranks, and what a program leaves unfinished, are reported."""

import os
import random
import unittest

from launch import ROOT, CommandTest, mpiexec

PROGRAM = os.environ["TEST_DISAGREE"]
LOCAL_HOSTS = {"TUTTI_RSH": str(ROOT / "tests/testbed/local-rsh"), "TUTTI_INTERFACE": "lo"}
# Each way in which a collective can run: the ranks, the environment and the first steps.
TEAM = (["-n", 2], {}, ["barrier"])
MESSAGES = (["-n", 2], {}, ["dup"])
HIERARCHY = (["-n", 4], {"TUTTI_PRETEND_HOSTS": "0,0,1,1"}, ["barrier"])
NETWORK = (["--host", "a,b"], LOCAL_HOSTS, ["barrier"])


def run(way, steps, env=None):
    ranks, environment, first = way
    return mpiexec(*ranks, PROGRAM, *first, *steps.split(), env={**environment, **(env or {})})


class Mismatches(CommandTest):
    def assert_names(self, way, steps, *words):
        with self.subTest(way=way, steps=steps):
            done = run(way, steps)
            self.assertNotEqual(done.returncode, 0)
            for word in words:
                self.assertRegex(done.stderr, word)

    def test_ranks_that_hear_from_each_other(self):
        for way in (TEAM, MESSAGES, HIERARCHY, NETWORK):
            self.assert_names(way, "sum/max", "MPI_Allreduce: this rank called allreduce",
                              "by MPI_SUM", "by MPI_MAX", "MPI_ERR_OP")
            self.assert_names(way, "sum,2/sum,3", r"\b8\b", r"\b12\b", "MPI_ERR_(COUNT|TRUNCATE)")
            self.assert_names(way, "gather/reduce", "gather.* with root 0", "reduce.* by MPI_SUM")
            self.assert_names(way, "scan/exscan", " scan.* by MPI_SUM", "exscan.* by MPI_SUM")

    def test_operations_that_commute_on_only_some_ranks(self):
        interleaved = (["--host", "a,b", "-n", 4], LOCAL_HOSTS, ["barrier"])
        for way in (TEAM, MESSAGES, HIERARCHY, interleaved):
            for call in ("own_sum,1", "own_sum,50000", "own_reduce,1"):
                self.assert_names(way, f"{call},0/{call},1", " a commutative", " a non-commutative")
            self.assertEqual(self.lines_of(run(way, "own_sum,9,0 own_sum,9,1")), [])

    def test_sizes_that_move_in_many_pieces(self):
        steps = "bcast,200000/bcast,100000"
        self.assert_names(TEAM, steps, "800000 bytes", "400000 bytes")
        self.assert_names(HIERARCHY, steps, "bcast of 400000 bytes", "rank 0", "MPI_ERR_TRUNCATE")

    def test_two_roots_are_found_by_a_later_call_or_at_the_end(self):
        for way in (TEAM, MESSAGES, NETWORK):
            for then in ("barrier", ""):
                self.assert_names(way, f"bcast,1,-1 {then}", "in an earlier collective",
                                  "bcast.* with root 0", "bcast.* with root 1", "MPI_ERR_ROOT")
        self.assert_names(TEAM, "bcast,1,-1 barrier", "MPI_Barrier: .* on MPI_COMM_WORLD")
        self.assert_names(TEAM, "bcast,1,-1", "MPI_Finalize: ")

    def test_a_communicator_that_is_freed(self):
        self.assert_names(MESSAGES, "barrier*9 bcast,1,-1 free", "MPI_Finalize: .* on copy",
                          "root 0", "root 1")

    def test_a_rank_that_expects_nothing(self):
        for way in (TEAM, MESSAGES):
            self.assert_names(way, "bcast,2/bcast,0 barrier", "bcast of 0 bytes", r"\b8\b")

    def test_a_call_that_only_its_root_makes(self):
        self.assert_names(TEAM, "bcast/nothing", "rank 0 called bcast of 4 bytes with root 0, "
                          "but world rank 1 did not")

    def test_ranks_that_wait_for_each_other(self):
        for call in ("bcast", "ibcast"):
            self.assert_names(TEAM, f"{call},1,1/{call},1,0", "root 0", "root 1", "MPI_ERR_ROOT")
        self.assert_names(MESSAGES, "bcast,1,1/bcast,1,0", "deadlock", "root 0", "root 1")

    def test_a_message_from_another_call_explains_a_wait(self):
        three = (["-n", 3], {}, ["dup"])
        self.assert_names(three, "bcast,1,1/bcast,1,2", "bcast of 4 bytes with root 1",
                          "mismatch: rank 2 called bcast with root 2 here")

    def test_an_intercommunicator(self):
        self.assert_names((["-n", 2], {}, ["inter"]), "sum/max", "by MPI_SUM", "by MPI_MAX")

    def test_programs_that_agree_are_not_accused(self):
        draw = random.Random(int(os.environ.get("TEST_SEED", 1)))
        names = ["barrier", "bcast", "bcast*200", "reduce*70", "gather", "sum", "scan", "ibcast"]
        for way in (TEAM, MESSAGES, HIERARCHY, NETWORK):
            steps = [f"{draw.choice(names)},{draw.choice([0, 1, 300, 9000])},{draw.randrange(2)}"
                     for _ in range(40)]
            self.assertEqual(self.lines_of(run(way, " ".join(steps))), [])


class Leftovers(CommandTest):
    def test_one_line_for_the_job(self):
        for way in (TEAM, NETWORK):
            done = run(way, "send*3,2/nothing irecv/irecv")
            self.assertEqual((done.returncode, done.stderr), (
                0, "tutti: rank 0 finalized with 1 pending request (receive from rank 1 with tag 6 "
                   "on MPI_COMM_WORLD); 1 more rank had leftovers; TUTTI_LEFTOVERS=ignore hides "
                   "this line\n"))

    def test_both_kinds(self):
        self.assertEqual(run(NETWORK, "send*3,2/nothing nothing/irecv").stderr,
                         "tutti: rank 1 finalized with 3 unreceived messages (such as 8 bytes from "
                         "world rank 0 with tag 5) and 1 pending request (receive from rank 0 with "
                         "tag 6 on MPI_COMM_WORLD); TUTTI_LEFTOVERS=ignore hides this line\n")

    def test_the_line_can_be_turned_off(self):
        self.assertEqual(self.lines_of(run(TEAM, "send", {"TUTTI_LEFTOVERS": "ignore"})), [])


unittest.main()
