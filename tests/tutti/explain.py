"""The tutti command itself, and tutti explain."""

import os
import re
import unittest
from pathlib import Path

from launch import MPIEXEC, PREFIX, CommandTest, run

TUTTI = PREFIX / "bin" / "tutti"
FIXTURE = Path(__file__).with_name("version1.table")
MACHINE = {"HWLOC_SYNTHETIC": "package:2 l3:2 core:3 pu:1"}


class Command(CommandTest):
    def test_help_and_version(self):
        self.assertRegex(run(TUTTI, "--version").stdout, r"\Atutti \(Tutti\) \d+\.\d+\.\d+\n\Z")
        for words in (["--help"], ["-h"], ["explain", "--help"], ["tune", "-h"]):
            done = run(TUTTI, *words)
            self.lines_of(done)
            self.assertTrue(done.stdout.startswith(" ".join(["Usage: tutti", *words[:-1]])))

    def test_bad_command_lines(self):
        for line, message in {
            "": "no command given",
            "explian": '"explian" is not a command',
            "explain": "needs one collective",
            "explain bcast reduce": "needs one collective",
            "explain allreduc": '"allreduc" is not a collective; choose from barrier, bcast',
            "explain bcast --bytes lots": '--bytes is "lots", but must be a size',
            "explain bcast --bytes": "--bytes needs a value; see tutti explain --help",
            "explain bcast -n 0": '-n is "0", but must be a number from 1',
            "explain bcast -n 4x": '-n is "4x"',
            "explain bcast -n 2 --hosts 3": "--hosts is 3, but there are only 2 ranks",
            "explain reduce --operation sum": "must be float, integer or noncommutative",
            "explain bcast --size 8": "--size is not an option",
            "explain bcast -xy": "-x is not an option",
            "explain --bytes=8 -xy bcast": "-x is not an option",
            "tune scan": "scan cannot be tuned",
            "tune -n 1": "give -n 2 or more",
        }.items():
            with self.subTest(line):
                self.assert_ends(run(TUTTI, *line.split()), 2, message)

    def test_lost_output_is_an_error(self):
        with open("/dev/full", "w") as full:
            self.assert_ends(run(TUTTI, "explain", "bcast", stdout=full), 1, "No space left")


class Explain(CommandTest):
    def explain(self, line, **env):
        done = run(TUTTI, "explain", *line.split(), env=env)
        self.lines_of(done)
        return done.stdout

    def test_the_whole_answer(self):
        rules = ("bcast: knomial\nallreduce ranks>99: knomial\nall: team\n"
                 "allreduce\t bytes<1K: knomial; allreduce bytes<=1M: halving levels=l3,package")
        answer = self.explain("MPI_Allreduce --bytes 64K -n 72 --hosts 6 --operation integer",
                              TUTTI_COLLECTIVES=rules, **MACHINE)
        self.assertEqual(answer.splitlines(), [
            "Call:       allreduce, 64K bytes, integer operation",
            "Job:        72 ranks on 6 hosts (12 per host)",
            "Algorithm:  halving radix=2 "
            "(reduce-scatter by recursive halving, then allgather or gather)",
            "Hierarchy:  rank 0's groups, from the lowest",
            "  l3        team among 3 ranks: 0-2",
            "  package   team among 2 ranks: 0, 3",
            "  host      team among 2 ranks: 0, 6",
            "  network   halving among 6 ranks: 0, 12, 24, 36, ..., 60",
            "Rule:       TUTTI_COLLECTIVES:4: allreduce bytes<=1M: halving levels=l3,package",
            "            It wins for 1K to 1M bytes.",
            "Skipped:    TUTTI_COLLECTIVES:2: allreduce ranks>99: knomial",
            "              because ranks is 72",
            "            TUTTI_COLLECTIVES:3: all: team",
            "              because a team cannot span hosts",
            "            TUTTI_COLLECTIVES:4: allreduce bytes<1K: knomial",
            "              because bytes is 64K",
        ])

    def test_the_setting_comes_before_the_file_and_that_before_the_built_in_rules(self):
        file = {"TUTTI_TUNING": str(FIXTURE)}
        self.assertIn(f"Rule:       {FIXTURE}:5: all ", self.explain("bcast -n 2", **file))
        self.assertIn("Rule:       built-in:", self.explain("bcast -n 2 --bytes 65", **file))
        self.assertIn("Rule:       TUTTI_COLLECTIVES:1: ",
                      self.explain("bcast -n 2", TUTTI_COLLECTIVES="all: scatter_ring", **file))

    def test_the_order_of_summation_overrides_levels(self):
        call = "allreduce -n 6 --hosts 3"
        flat = {"TUTTI_COLLECTIVES": "all: recursive"}
        self.assertRegex(self.explain(call, **flat), r"(?s)network .* is by host, overrides")
        self.assertNotIn("network", self.explain(call + " --operation integer", **flat))
        for answer in (self.explain(call + " --operation noncommutative"),
                       self.explain(call, TUTTI_REDUCE_ORDER="rank")):
            self.assertRegex(answer, r"Hierarchy:  none.*\n.* is by rank, overrides")

    def test_every_collective_has_an_answer(self):
        names = run(TUTTI, "explain", "?").stderr.split("choose from")[1].replace(",", "").split()
        self.assertEqual(len(names), 17)
        for name in [*names, "neighbor_alltoall"]:
            for job in ("-n 1", "-n 49152 --hosts 384"):
                self.assertRegex(self.explain(f"{name} {job}"), r"\nAlgorithm:  \w")

    def test_tables_see_no_size_in_a_gatherv(self):
        answer = self.explain("gatherv --bytes 1M", TUTTI_COLLECTIVES="all bytes=0: direct")
        self.assertIn("Rule:       TUTTI_COLLECTIVES", answer)

    def test_bad_settings(self):
        table = self.folder() / "site.table"
        table.write_text("version 1\n\nbcast: knomial radix=1\n")
        for name, value, message in (
            ("TUTTI_TUNING", str(table), f"{table}:3: radix is 1, but must be from 2"),
            ("TUTTI_TUNING", "missing", "missing: cannot read"),
            ("TUTTI_COLLECTIVES", "bcast: ring", "TUTTI_COLLECTIVES:1: ring serves none"),
            ("TUTTI_PRETEND_HOSTS", "a", "TUTTI_PRETEND_HOSTS is"),
        ):
            self.assert_ends(run(TUTTI, "explain", "bcast", env={name: value}), 1, message)

    def test_a_real_job_agrees(self):
        one_cpu = ("taskset", "-c", min(os.sched_getaffinity(0)))
        by_crowding = {"TUTTI_COLLECTIVES": "all crowded=yes: knomial; all crowded=no: recursive"}
        by_levels = {"TUTTI_COLLECTIVES": "all: knomial levels=l3,numa,package"}
        hosts = {"TUTTI_PRETEND_HOSTS": "0,1,1,2"}
        for before, ranks, call, env in (
            ((), 2, "allreduce 65536 float", {}),
            ((), 18, "barrier 0 float", MACHINE),
            ((), 2, "allreduce 8 float", by_crowding),
            (one_cpu, 2, "allreduce 8 float", by_crowding),
            ((), 4, "bcast 8 float", by_levels),
            ((), 10, "allreduce 8 float", {**by_levels, **MACHINE}),
            ((), 10, "allreduce 8 integer", {**by_levels, **MACHINE}),
            ((), 14, "bcast 8 float", {**by_levels, **MACHINE, **hosts}),
            ((), 7, "allreduce 524288 float", hosts),
            ((), 7, "allreduce 8 float", {**hosts, "TUTTI_REDUCE_ORDER": "rank"}),
            ((), 6, "alltoall 4096 float", hosts),
            ((), 6, "alltoall 4104 float", hosts),
            ((), 4, "allgather 32768 float", {"TUTTI_TUNING": str(FIXTURE)}),
        ):
            with self.subTest(ranks=ranks, call=call, env=env):
                name, size, operation = call.split()
                answer = run(*before, TUTTI, "explain", name, "-n", ranks, "--bytes", size,
                             "--operation", operation, env=env).stdout
                told = [re.search(r"Rule: +(.*?:\d+):", answer)[1],
                        re.search(r"Algorithm: +(\w+)", answer)[1],
                        *re.findall(r"among (\d+) ranks", answer)]
                job = run(*before, MPIEXEC, "-n", ranks, os.environ["TEST_WITNESS"], *call.split(),
                          env=env)
                self.assertEqual(self.lines_of(job), [" ".join(told)])

    def test_a_host_reads_its_topology_once(self):
        env = {"TUTTI_COLLECTIVES": "all: team levels=l3", "HWLOC_COMPONENTS_VERBOSE": "1"}
        for binding in ("none", "core"):
            job = run(MPIEXEC, "-n", 6, "--bind-to", binding, os.environ["TEST_WITNESS"],
                      "allreduce", 8, "float", env=env)
            self.assertEqual((job.returncode, job.stderr.count("Final list of enabled")), (0, 1))


unittest.main()
