"""Sums have the same bits in runs that differ in algorithm, hardware or placement.

Each run of same_bits checks its own calls against one another, and prints a digest.
"""

import os
import subprocess
import unittest

RULES = [
    "team",
    "team group=2",
    "knomial radix=2",
    "knomial radix=5",
    "recursive radix=2",
    "recursive radix=4",
    "halving radix=2",
    "halving radix=4 leaders=2",
    "direct",
]
SOCKETS = "package:2 l3:2 core:2 pu:1"


def digest(ranks, **settings):
    mpiexec = os.path.join(os.environ["TEST_PREFIX"], "bin", "mpiexec")
    command = [mpiexec, "-n", str(ranks), os.environ["TEST_SAME_BITS"], "2"]
    return subprocess.check_output(command, env=os.environ | settings, text=True, timeout=60)


class Reproducible(unittest.TestCase):
    def check_rules(self, ranks, **settings):
        expected = digest(ranks, **settings)
        for seed, rule in enumerate(RULES):
            with self.subTest(ranks=ranks, rule=rule):
                forced = {"TUTTI_COLLECTIVES": f"all: {rule}", "TEST_SEED": str(seed)}
                self.assertEqual(digest(ranks, **forced, **settings), expected)

    def test_algorithms_on_one_host(self):
        self.check_rules(11)

    def test_algorithms_on_interleaved_hosts(self):
        self.check_rules(7, TUTTI_PRETEND_HOSTS="0,1,0,2")

    def test_hardware_does_not_matter(self):
        expected = digest(7)
        self.assertEqual(digest(7, TUTTI_VECTOR="portable"), expected)
        rule = "all: team levels=l3,package"
        self.assertEqual(digest(7, HWLOC_SYNTHETIC=SOCKETS, TUTTI_COLLECTIVES=rule), expected)

    def test_a_team_in_several_domains(self):
        machine = "package:2 numa:2 l3:2 core:3 pu:1"
        found = digest(19, HWLOC_SYNTHETIC=machine, TUTTI_COLLECTIVES="all: team")
        self.assertEqual(found, digest(19, TUTTI_COLLECTIVES="all: knomial"))

    def test_rank_order_makes_placement_not_matter(self):
        expected = digest(7, TUTTI_REDUCE_ORDER="rank")
        for hosts in "0,0,1,1", "0,0,0,1", "0,1,2", "0,0,0,0,1,1,1":
            with self.subTest(hosts=hosts):
                found = digest(7, TUTTI_REDUCE_ORDER="rank", TUTTI_PRETEND_HOSTS=hosts)
                self.assertEqual(found, expected)

    def test_the_digest_shows_another_order(self):
        self.assertNotEqual(digest(7, TUTTI_PRETEND_HOSTS="0,1,2"), digest(7))


if __name__ == "__main__":
    unittest.main()
