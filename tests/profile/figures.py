"""A profile's figures are those of the program."""

import json
import unittest
from collections import Counter

from subject import FIXTURE, LAYOUTS, SUBJECT, ProfileTest, counts_of, place_of

WORLD = "MPI_COMM_WORLD"


def fields_of(value, path=""):
    if isinstance(value, dict):
        return {field for key in value for field in fields_of(value[key], f"{path}.{key}")}
    if isinstance(value, list):
        return {field for element in value for field in fields_of(element, f"{path}[]")}
    return {(path, type(value))}


class Figures(ProfileTest):
    def test_messages_are_those_that_the_receivers_got(self):
        for layout in LAYOUTS:
            processes = self.processes(*layout, SUBJECT, "talk")
            got = [tuple(map(int, line.split())) for line in self.done.stdout.splitlines()]
            self.assertEqual((len(got), [p["rank"] for p in processes]), (200, [0, 1, 2, 3]))
            for process in processes:
                sent = [(to, size) for source, to, size in got if source == process["rank"]]
                peers = [[peer, count, sum(size for to, size in sent if to == peer)]
                         for peer, count in sorted(Counter(to for to, _ in sent).items())]
                sizes = Counter(2 ** size.bit_length() // 2 for _, size in sent)
                self.assertEqual(process["messages"]["peers"], peers)
                self.assertEqual(dict(process["messages"]["sizes"]), sizes)
                self.assertEqual(sum(row["bytes"] for row in process["calls"]),
                                 sum(size for _, size in sent))
                self.assertEqual(counts_of(process)["MPI_Recv", ""][0],
                                 sum(to == process["rank"] for _, to, _ in got))
        self.assertEqual([process["host"] for process in processes], list("aabc"))

    def test_each_kind_of_call(self):
        expected = {("MPI_Startall", ""): (1, 160), ("MPI_Put", "halo"): (2, 12),
                    ("MPI_Win_fence", "halo"): (2, 0), ("MPI_Allreduce", WORLD): (10, 80),
                    ("MPI_Iallreduce", WORLD): (1, 100), ("MPI_Start", ""): (3, 3072),
                    ("MPI_Barrier", WORLD): (1, 0), ("MPI_Comm_free", ""): (1, 0),
                    ("MPI_Send", "copy"): (1, 0), ("MPI_Comm_dup", WORLD): (1, 0)}
        for layout in LAYOUTS:
            for process in self.processes(*layout, SUBJECT, "everything", "copy"):
                counts, right = counts_of(process), (process["rank"] + 1) % 4
                self.assertEqual({key: counts.get(key) for key in expected}, expected)
                self.assertEqual(process["messages"]["peers"], [[right, 1, 160]])
                self.assertEqual(process["one_sided"]["peers"], [[right, 1, 12]])
                self.assertEqual(process["collective_sizes"], [[0, 1], [8, 10], [64, 1], [1024, 3]])
                inside = sum(row["nanoseconds"] for row in process["calls"])
                self.assertLessEqual(sum(time for _, time in process["waits"]), inside)
                self.assertLess(inside, process["nanoseconds"])
                for row in process["calls"]:
                    self.assertTrue(0 < row["nanoseconds"] / row["count"] <= row["longest"], row)

    def test_algorithms(self):
        rule = {"TUTTI_COLLECTIVES": "scan: dissemination"}
        processes = self.processes("-n", 2, SUBJECT, "everything", env=rule)
        scans = {"collective": "scan", "algorithm": "dissemination", "hierarchical": False,
                 "count": 3, "least_bytes": 1024, "most_bytes": 1024}
        self.assertIn(scans, processes[0]["algorithms"])
        self.assertIn([1024, 3], processes[0]["collective_messages"]["sizes"])
        sums, = (use for use in processes[0]["algorithms"] if use["collective"] == "allreduce")
        self.assertEqual((sums["algorithm"], sums["most_bytes"]), ("team", 100))
        self.assertGreaterEqual(sums["count"], 11)

    def test_the_late_rank_is_awaited(self):
        for layout in LAYOUTS:
            for how in "receive", "test", "allreduce":
                *others, _ = self.processes(*layout, SUBJECT, "late", how)
                awaited = {rank for process in others for rank, _ in process["waits"]}
                self.assertIn(3, awaited, how)
                self.assertTrue(how == "allreduce" or awaited <= {3, -1}, awaited)

    def test_sites_add_up_to_calls(self):
        for process in self.processes(*LAYOUTS[1], SUBJECT, "everything", "copy"):
            for figure in "nanoseconds", "bytes":
                totals = [Counter(), Counter()]
                for total, rows in zip(totals, (process["calls"], process["sites"])):
                    for row in rows:
                        total[row["call"]] += row[figure]
                self.assertEqual(*totals)
            fences = [site for site in process["sites"] if site["call"] == "MPI_Win_fence"]
            self.assertEqual(len({site["at"] for site in fences}), 2)
            self.assertEqual(
                [(site["started_by"], site["on"], site["count"])
                 for site in process["sites"] if site["call"] == "MPI_Wait"],
                [("MPI_Psend_init", WORLD, 1), ("MPI_Precv_init", WORLD, 1),
                 ("MPI_Iallreduce", WORLD, 1), ("MPI_Scan_init", WORLD, 3)])

    def test_a_wait_is_charged_to_the_call_that_started_its_request(self):
        for how in "Waitall", "Testany", "Waitsome":
            process, _ = self.processes("-n", 2, SUBJECT, "two", how)
            quick, slow = (site for site in process["sites"]
                           if site["call"] == f"MPI_{how}" and site["started_by"])
            for site, name in (quick, "quick"), (slow, "slow"):
                self.assertEqual(
                    (site["at"], site["on"], site["started_by"], site["started_at"]),
                    (place_of("subject.c", f"MPI_{how}("), name, "MPI_Irecv",
                     place_of("subject.c", f"{name}, &requests[")))
            self.assertEqual((quick["count"], quick["waiting"]), (1, 0))
            self.assertTrue(0 < process["losses"]["late_senders"] <= sum(
                site["waiting"] for site in process["sites"]))
            self.assertTrue(0 < slow["waiting"] <= slow["nanoseconds"])

    def test_threads(self):
        process, = self.processes("-n", 1, SUBJECT, "threads")
        self.assertEqual(counts_of(process), {("MPI_Sendrecv_replace", WORLD): (2000, 8000)})
        self.assertEqual(process["messages"]["peers"], [[0, 2000, 8000]])

    def test_no_call_is_lost_among_many_names(self):
        process, = self.processes("-n", 1, SUBJECT, "names")
        barriers = {on: count for (call, on), (count, _) in counts_of(process).items()
                    if call == "MPI_Barrier"}
        self.assertEqual(barriers, {**{str(i): 1 for i in range(32)}, "": 468})

    def test_a_script_with_two_programs(self):
        processes = self.processes("-n", 2, "sh", "-c", '"$0" ring a; "$0" ring b', SUBJECT)
        self.assertEqual([(p["rank"], list(counts_of(p))[-1][1]) for p in processes],
                         [(0, "a"), (0, "b"), (1, "a"), (1, "b")])

    def test_every_field_of_version_1_is_still_written(self):
        written = fields_of(self.profile(*LAYOUTS[1], SUBJECT, "everything"))
        written |= fields_of(self.profile("-n", 2, SUBJECT, "fail", "abort", may_fail=True))
        self.assertEqual(fields_of(json.loads(FIXTURE.read_text())) - written, set())
        self.assertEqual(self.profile("-n", 1, SUBJECT, "ring")["version"], 1)


unittest.main()
