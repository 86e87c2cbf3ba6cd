"""Faults of the network end the job with a message that says where and why."""

import os
import time
import unittest

from launch import MPIEXEC, ROOT, CommandTest, mpiexec, run

TALKER = os.environ["TEST_TALKER"]
TESTBED = ROOT / "tests" / "testbed"
LOCAL = {"TUTTI_RSH": str(TESTBED / "local-rsh"), "TUTTI_INTERFACE": "lo"}
HANGS = "hang", "hang_in_session"
DAMAGES = """kind missing_chunk stray_piece number credit long_chunk short_message negative_size
    missing_key greedy_accept send_ticket wish handle_as_ticket long_data""".split()


def across_two(*arguments, **settings):
    return mpiexec("--host", "a,b", TALKER, *arguments, env={**LOCAL, **settings})


class OnLoopback(CommandTest):
    def test_only_a_job_that_spans_hosts_loads_libfabric(self):
        self.assertEqual(self.lines_of(mpiexec("-n", 2, TALKER)), ["libfabric is absent"])
        self.assertEqual(self.lines_of(across_two()), ["libfabric is loaded"])

    def test_unknown_interface(self):
        message = 'host .*no network fits TUTTI_INTERFACE=nowhere0; libfabric offers:.* lo'
        self.assert_fails(across_two(TUTTI_INTERFACE="nowhere0"), message)

    def test_unknown_provider(self):
        self.assert_fails(across_two(TUTTI_PROVIDER="pigeon"), 'TUTTI_PROVIDER is "pigeon"')

    def test_hosts_with_different_providers(self):
        script = 'test "$TUTTI_RANK" = 0 && export TUTTI_PROVIDER=ofi_rxm; exec "$0"'
        done = mpiexec("--host", "a,b", "sh", "-c", script, TALKER, env=LOCAL)
        self.assert_fails(done, "cannot reach rank .*it uses .* and we use ")

    def test_broken_libfabric(self):
        folder = self.folder()
        (folder / "libfabric.so.1").write_text("not a library")
        self.assert_fails(across_two(LD_LIBRARY_PATH=str(folder)), "needs libfabric.*so.1")

    def test_waiting_for_a_rank_that_has_exited(self):
        self.assert_fails(across_two("desert"), "rank 1")

    def test_ranks_that_all_exit_without_finalizing(self):
        done = across_two("leave")
        self.assertEqual((done.returncode, done.stdout), (0, "libfabric is loaded\n"))

    def test_damaged_packets(self):
        double = {"LD_LIBRARY_PATH": os.environ["TEST_DOUBLE"], "TEST_NETWORK": "damage"}
        self.assertEqual(across_two(**double).returncode, 0)
        for damage in DAMAGES:
            with self.subTest(damage):
                done = across_two(**double, TEST_DAMAGE=damage)
                self.assert_fails(done, "damaged packet from rank")

    def assert_fails(self, done, message):
        self.assertRegex(done.stderr, message)
        self.assertNotIn("Sanitizer", done.stderr)
        self.assertNotEqual(done.returncode, 0)


class OnTestHosts(CommandTest):
    """The launcher's streams are pipes here, so only the ranks can notice these faults."""

    def on_hosts(self, script):
        job = f"{MPIEXEC} --host host1,host2 {TALKER}"
        done = run(TESTBED / "with-hosts", 2, "sh", "-c", script.format(job=job))
        if done.returncode == 77:
            self.skipTest(done.stderr)
        return done

    def test_the_default_interface_is_the_one_that_leads_there(self):
        self.assertEqual(self.lines_of(self.on_hosts("{job}")), ["libfabric is loaded"])

    def test_wrong_interface(self):
        done = self.on_hosts("TUTTI_INTERFACE=lo {job}")
        self.assertRegex(done.stderr, "cannot reach rank . on host host.*lo: 127.0.0.1.*refused")
        self.assertNotEqual(done.returncode, 0)

    def test_cut_link(self):
        start = time.monotonic()
        cut = "ip -n switch link set host2 nomaster"
        folder = self.folder()
        jobs = (f"(TUTTI_DEADLOCK=wait {{job}} {way} >{folder}/{way} 2>{folder}/{way}.err) &"
                for way in HANGS)
        ready = " && ".join(f"test -s {folder}/{way}" for way in HANGS)
        self.on_hosts(f"{' '.join(jobs)} until {ready}; do sleep 0.1; done; {cut}; wait")
        for way in HANGS:
            self.assertRegex((folder / f"{way}.err").read_text(),
                             "lost the connection to rank . on host host")
        self.assertLess(time.monotonic() - start, 20, "15 s are promised, and the start takes some")


unittest.main()
