"""The algorithm offload, against the real UCC on test hosts.

TEST_SAMPLE=all runs the long cases too."""

import os
import re
import unittest

import launch
from launch import MPIEXEC, PREFIX, ROOT, CommandTest, run

UCC = os.environ["TEST_UCC"]
OFFLOADED = os.environ["TEST_OFFLOADED"]
# The test hosts share a kernel, so UCX would find that they can share memory.
SETTINGS = {"LD_LIBRARY_PATH": UCC, "UCX_TLS": "tcp,self", "UCX_NET_DEVICES": "eth0",
            "TUTTI_COLLECTIVES": "allreduce: offload group=2; all: offload"}
TRACED = {"UCC_COLL_TRACE": "info"}
PASSED_OVER = "tutti: the rules for offload are passed over"
launch.PATIENCE = 200


@unittest.skipUnless(UCC, "Tutti was built without UCC's header")
class WithUcc(CommandTest):
    def on_hosts(self, layout, *command, **settings):
        hosts = ",".join(f"host{i + 1}:{count}" for i, count in enumerate(layout))
        done = run(ROOT / "tests/testbed/with-hosts", len(layout), MPIEXEC, "--host", hosts,
                   *command, env={**SETTINGS, **settings})
        if done.returncode == 77:
            self.skipTest(done.stderr)
        return done

    def counts_of(self, done):
        """How many calls of each case Tutti says that it offloaded."""
        self.assertEqual(done.returncode, 0, done.stderr)
        return {name: int(count) for name, count in re.findall(r"^(\w+) (\d+)$", done.stdout, re.M)}

    def started_by_ucc(self, done):
        """What UCC itself says that it ran."""
        return re.findall(r"coll_init: (\w+)", done.stdout)


class Quick(WithUcc):
    def test_ucc_runs_the_steps(self):
        cases = "operations others datatypes order mismatch".split()
        done = self.on_hosts([2, 2], OFFLOADED, *cases, **TRACED)
        counts, started = self.counts_of(done), self.started_by_ucc(done)
        self.assertEqual(done.stderr, "")
        self.assertEqual([counts[case] for case in cases[:3]], [160, 1, 4])
        self.assertGreaterEqual(counts["order"], 4)
        self.assertEqual(started.count("Reduce"), 80)
        self.assertEqual(len(started), sum(counts.values()) + 4 * 3, "long ones have 4 fragments")

    def test_a_host_where_it_does_not_load(self):
        folder = self.folder()
        (folder / "libucc.so.1").write_text("not a library")
        script = f'test "$(hostname)" = host2 && export LD_LIBRARY_PATH={folder}; exec "$0" "$@"'
        done = self.on_hosts([1, 2], "sh", "-c", script, OFFLOADED, "operations", "order")
        self.assertEqual(self.counts_of(done), {"operations": 0, "order": 0})
        self.assert_ends(done, 0, f"{PASSED_OVER}: rank 1 on host2: UCC does not load: .*libucc")

    def test_explain(self):
        def explain(line, **settings):
            command = PREFIX / "bin/tutti", "explain", *line.split()
            return run(*command, env={**SETTINGS, **settings}).stdout

        self.assertRegex(explain("allreduce -n 8 --hosts 2 --operation integer"),
                         r"(?s)Algorithm:  offload.*network   offload among 2 ranks: 0, 4\n.*"
                         r"UCC:        version \d.*Fallback:   recursive.*persistent")
        self.assertIn("because another order of summation", explain("allreduce -n 8 --hosts 2"))
        self.assertIn("because offload is for the step between hosts", explain("bcast -n 8"))
        folder = self.folder()
        (folder / "libucc.so.1").write_text("not a library")
        self.assertIn("because UCC does not load",
                      explain("bcast -n 8 --hosts 2", LD_LIBRARY_PATH=folder))


class Long(WithUcc):
    def test_the_tests_of_other_algorithms(self):
        for layout, options in (([1, 1], ""), ([2, 2], ""), ([3, 1, 1], ""),
                                ([2, 2, 1], "--map-by node")):
            for line in "REFERENCE 8 kinds", "OUTSTANDING", "FREED":
                with self.subTest(line, layout=layout):
                    program, *arguments = line.split()
                    done = self.on_hosts(layout, *options.split(), os.environ["TEST_" + program],
                                         *arguments, **TRACED)
                    self.assertEqual((done.returncode, done.stderr), (0, ""))
                    self.assertTrue(self.started_by_ucc(done))

    def test_odd_and_even_numbers_of_hosts(self):
        for layout in [1, 1, 1], [1, 2, 1, 1], [1] * 5:
            done = self.on_hosts(layout, OFFLOADED, "operations", "datatypes")
            self.assertEqual(self.counts_of(done), {"operations": 160, "datatypes": sum(layout)})

    def test_threads(self):
        for settings in {}, {"TUTTI_PROGRESS_THREAD": "on"}:
            done = self.on_hosts([2, 1], OFFLOADED, "threads", **settings)
            self.assertGreater(self.counts_of(done)["threads"], 0)

    def test_beside_the_network_of_ucx(self):
        done = self.on_hosts([2, 2], OFFLOADED, "operations", TUTTI_PROVIDER="ucx")
        self.assertEqual(self.counts_of(done), {"operations": 160})

    def test_more_communicators_than_teams(self):
        done = self.on_hosts([1, 1], OFFLOADED, "many")
        self.assert_ends(done, 0, f"{PASSED_OVER} on .*: too many other communicators use it")

    def test_a_host_where_it_finds_no_network(self):
        script = 'test "$(hostname)" = host2 && export UCX_TLS=rc; exec "$0" "$@"'
        done = self.on_hosts([2, 1], "sh", "-c", script, OFFLOADED, "operations")
        self.assertEqual(self.counts_of(done), {"operations": 0})
        self.assertIn(f"{PASSED_OVER}: rank 2 on host2: UCC failed to connect", done.stderr)

    def test_where_it_is_not_used(self):
        for words, cause in ((["--with-ft", OFFLOADED, "order"], "does not survive a rank's death"),
                             ([OFFLOADED, "session"], "does not come from MPI_COMM_WORLD alone")):
            done = self.on_hosts([1, 1], *words)
            self.assertEqual(self.counts_of(done), {words[-1]: 0})
            self.assert_ends(done, 0, f"{PASSED_OVER}.*{cause}")

    def test_revocation(self):
        done = self.on_hosts([2, 2], OFFLOADED, "revocation")
        self.assertGreater(self.counts_of(done)["revocation"], 2)

    def test_a_late_rank_is_no_deadlock(self):
        self.assertEqual(self.counts_of(self.on_hosts([1, 2], OFFLOADED, "late")), {"late": 1})

    def test_a_deadlock_is_reported(self):
        done = self.on_hosts([1, 2], OFFLOADED, "deadlock")
        self.assertRegex(done.stderr, "(?s)deadlock.*MPI_Barrier")
        self.assertNotEqual(done.returncode, 0)


if __name__ == "__main__":
    unittest.main(defaultTest=None if os.environ.get("TEST_SAMPLE") == "all" else "Quick")
