"""Placement on machines that hwloc imagines."""

import unittest

from launch import mpiexec
from machines import CORES, PLAIN, RESTRICTED, THREADED, MapTest


class Maps(MapTest):
    def test_the_tables(self):
        self.check_tables("tutti", PLAIN, THREADED, RESTRICTED)

    def test_a_full_machine_is_bound_to_its_domains(self):
        domains = [f"{first}-{first + 15}" for first in range(0, CORES, 16)]
        for options, each in (((), 16), (("--use-hwthread-cpus",), 32)):
            self.assertEqual(THREADED.by_tutti(*options),
                             THREADED.expected(seat for seat in domains for _ in range(each)))

    def test_a_map_binds_only_ranks_that_fit(self):
        self.assertEqual(PLAIN.by_tutti("--cpu-set", "0-1", "-n", 3, "--map-by", "core"),
                         PLAIN.expected(["0-1"] * 3))

    def test_the_picture(self):
        env = {"HWLOC_SYNTHETIC": "package:2 [numa] l3:1 core:3 pu:2"}
        done = mpiexec("--dry-run", "-H", "a:2", "--map-by", "socket:PE=3:hwtcpus", "true", env=env)
        self.assertEqual(done.stdout, "rank 0 on a: [#+.][...] bound to CPUs 0-2\n"
                                      "rank 1 on a: [...][#+.] bound to CPUs 6-8\n")
        done = mpiexec("--dry-run", "-H", "a:3", "true",
                       env={"HWLOC_SYNTHETIC": "package:1 l3:2 [numa] core:2 pu:1"})
        self.assertEqual(done.stdout.splitlines()[2],
                         "rank 2 on a: [..|o.] not bound, starts on CPU 2")

    def rank_file(self, text):
        path = self.folder() / "ranks"
        path.write_bytes(text.encode())
        return path

    def test_rank_files(self):
        clean = "rank 0=a slot=1:0-2\nrank 2=+n1 slot=1-2,5\nrank 1=b slot=0:0,1;1:*\n"
        typed = ("\ufeff# ours\r\n\r\n RANK 0 = a\tslot = 1 : 0 - 2 # far\r\n"
                 "rank  2=+n1  slots=1-2, 5\r\nrank\t1=b slot=0:0,1 ; 1:*")
        for text in (clean, typed):
            path = self.rank_file(text)
            for options in (("-rf", path), ("--map-by", f"rankfile:file={path}")):
                self.assertEqual(THREADED.by_tutti("-H", "a,c", *options),
                                 THREADED.expected(["a:64-66", "b:0-1,64-127", "c:1-2,5"]))

    def test_bad_rank_files(self):
        for text, options, code, message in (
            ("", (), 2, "no line for rank 0"),
            ("rank 1=a slot=0", (), 2, "no line for rank 0"),
            ("rank 0=a slot=0", ("-n", 2), 2, "no line for rank 1"),
            ("rank 0=a slot=0\nrank 0=a slot=1", (), 2, "line 2: rank 0 has a line already"),
            ("rank 0=a", (), 2, "line 1: it is not of the form"),
            ("rank 0=a slot=1 2", (), 2, '"1 2" is no list of cores'),
            ("rank 0=-x slot=1", (), 2, "no host name"),
            ("rank 99999999=a slot=1", (), 2, "at most 1048576 ranks"),
            ("rank 0=+n1 slot=1", (), 2, r"names \+n1, but the job has 1 hosts"),
            ("rank 0=a slot=2:0", (), 1, "on a: .* no package 2 among the 2"),
            ("rank 0=a slot=1:64", (), 1, "no core 64 among the 64"),
        ):
            with self.subTest(text):
                done = mpiexec("--dry-run", "-rf", self.rank_file(text), *options, "true",
                               env=PLAIN.env)
                self.assert_ends(done, code, message)

    def test_what_cannot_be_met_says_why(self):
        for options, message in {
            "-n 9 --map-by slot:PE=16": "cannot place 9 ranks: a host has room for 8 with 16 cores",
            "-n 2 --map-by numa:PE=20": "20 cores in one NUMA node, which has too few",
            "-n 1 --map-by slot:PE=200": "200 cores, but only 128 may be used",
            "--map-by ppr:3:numa:PE=8": "a NUMA node has room for 2 with 8 cores each",
            "-n 5 --map-by ppr:2:socket": "2 for each of 2 packages makes only 4",
            "-n 129 --bind-to core:no-overload": "room for 128 with 1 core each",
            "-n 129 --nooversubscribe": "129 ranks would oversubscribe the 128 slots",
            "-H a:2 -n 3 --map-by :NOOVERSUBSCRIBE": "3 ranks would oversubscribe the 2 slots",
            "-n 1 --map-by l2cache": "no such part as the L2 cache",
            "--cpu-set 128": "no core 128 among the 128",
            "-n 3 --map-by pe-list=1,2:ordered": 'the list "1,2" has only 2',
            "-n 1 --bind-to user:300": "CPU 300 is not among",
        }.items():
            with self.subTest(options):
                done = mpiexec("--dry-run", *options.split(), "true", env=PLAIN.env)
                self.assert_ends(done, 1, message)


unittest.main()
