"""A trace has the program's calls, and an arrow from each send to its own receive."""

import json
import os
import unittest
from collections import Counter, defaultdict

from launch import mpiexec
from subject import HOSTS, LAYOUTS, SUBJECT, ProfileTest, place_of

MIB = 1 << 20


def nanoseconds(microseconds):
    return round(1000 * microseconds)


def point_of(event):
    return event["pid"], event["tid"], nanoseconds(event["ts"])


class Trace(ProfileTest):
    def trace(self, *arguments):
        """Gives the calls, and the arrows as pairs of the instants that they join."""
        self.path = self.folder() / "t.json"
        self.done = mpiexec("--trace", self.path, *arguments, env=HOSTS)
        self.events = defaultdict(list)
        for event in json.loads(self.path.read_text())["traceEvents"]:
            self.events[event["ph"]].append(event)
        self.check_nesting()
        calls = [event for event in self.events["X"] if event["name"].startswith("MPI_")]
        self.instants = {point_of(e): e for e in self.events["X"] if "bytes" in e["args"]}
        starts, ends = ({e["id"]: self.instants[point_of(e)] for e in self.events[phase]}
                        for phase in "sf")
        self.assertEqual((starts.keys(), len(starts)), (ends.keys(), len(self.events["s"])))
        for number, send in starts.items():
            receive = ends[number]
            self.assertEqual((send["name"], receive["name"], send["args"]),
                             (f"to {receive['pid']}", f"from {send['pid']}", receive["args"]))
            self.assertLess(send["ts"], receive["ts"])
        return calls, [(starts[number], ends[number]) for number in starts]

    def check_nesting(self):
        """Viewers drop a slice that overlaps another without lying inside it."""
        stacks = defaultdict(list)
        for event in sorted(self.events["X"], key=lambda event: (event["ts"], -event["dur"])):
            *thread, start = point_of(event)
            stack, end = stacks[tuple(thread)], start + nanoseconds(event["dur"])
            while stack and stack[-1] < start + (end > start):
                stack.pop()
            self.assertTrue(start >= 0 and (not stack or end <= stack[-1]), event)
            stack.append(end)

    def test_each_message_has_its_arrow(self):
        for layout in LAYOUTS:
            calls, arrows = self.trace(*layout, SUBJECT, "shuffle")
            self.lines_of(self.done)
            self.assertEqual(
                sorted((send["args"]["bytes"], send["pid"], to["pid"]) for send, to in arrows),
                [(60 * rank + i, rank, (rank + 1 + i % 3) % 4)
                 for rank in range(4) for i in range(60)])
            self.assertEqual(len(self.instants), 2 * len(arrows))
            self.assertIn({"at": place_of("subject.c", "MPI_Mprobe"), "on": "MPI_COMM_WORLD"},
                          [call["args"] for call in calls if call["name"] == "MPI_Mprobe"])
        self.assertEqual([event["args"]["name"] for event in sorted(
            self.events["M"], key=lambda event: event["pid"])],
            ["rank 0 on a", "rank 1 on a", "rank 2 on b", "rank 3 on c"])

    def test_calls_are_those_of_the_profile(self):
        profile = self.folder() / "p.json"
        for arguments in (4, SUBJECT, "everything", "</\udcff"), (1, SUBJECT, "threads"):
            calls, _ = self.trace("--profile", profile, "-n", *arguments)
            counted = Counter()
            for process in json.loads(profile.read_text())["processes"]:
                for row in process["calls"]:
                    counted[process["rank"], row["call"]] += row["count"]
            self.assertEqual(Counter((call["pid"], call["name"]) for call in calls), counted)
        self.assertEqual(len({call["tid"] for call in calls}), 4)

    def test_a_long_run_stays_within_the_limit(self):
        for layout in LAYOUTS:
            _, arrows = self.trace("--trace-limit", 1, *layout, SUBJECT, "flood")
            self.assert_ends(self.done, 0, "t.json is complete only for the first .* s; --trace-l")
            self.assertTrue(MIB / 2 < self.path.stat().st_size <= MIB)
            self.assertGreater(len(arrows), 1000)
            self.assertEqual([event["name"] for event in self.events["i"]],
                             ["the trace is full"] * 4)

    def test_a_loop_of_tests_takes_little_room(self):
        profile = self.folder() / "p.json"
        calls, _ = self.trace("--profile", profile, "-n", 2, SUBJECT, "two", "Testany")
        rows = json.loads(profile.read_text())["processes"][0]["calls"]
        tests, = (row["count"] for row in rows if row["call"] == "MPI_Testany")
        self.assertLess(sum(call["name"] == "MPI_Testany" for call in calls), 4 + tests / 10)

    def test_a_failed_job_shows_the_calls_that_never_returned(self):
        calls, _ = self.trace(*LAYOUTS[1], SUBJECT, "fail", "die")
        self.assertEqual(sorted(call["pid"] for call in calls if call["name"] == "MPI_Sendrecv"),
                         [1, 2, 3])

    def test_a_script_with_two_programs(self):
        _, arrows = self.trace("-n", 2, "sh", "-c", '"$0" ring; "$0" ring', SUBJECT)
        self.assertEqual(len(arrows), 4)

    def test_no_rank_uses_mpi(self):
        self.assertEqual(self.trace("true"), ([], []))
        self.assert_ends(self.done, 0, "empty trace")

    def test_bad_options(self):
        folder = self.folder()
        for options, message in (
                (["--trace", "solver"], "must name a file that ends in .json"),
                (["--trace", "t.json", "--profile", "t.json"], "both name t.json"),
                (["--trace", "t.json", "--trace-limit", "1G"], "number of MiB from 1 to 512")):
            self.assert_ends(mpiexec(*options, "touch", "ran", cwd=folder), 2, message)
        self.assertEqual(os.listdir(folder), [])


unittest.main()
