"""Profiles and traces under real launchers, on a Slurm cluster of two hosts."""

import json
import os
import unittest
from concurrent.futures import ThreadPoolExecutor

from cluster import SlurmPmi2, SlurmPmix, launchers_for
from launch import run
from subject import PLANTED, SUBJECT, ProfileTest, counts_of, place_of

BOTH = "TUTTI_PROFILE=p.json", "TUTTI_TRACE=t.json"


class Launched(ProfileTest):
    def launch(self, *jobs):
        """Runs them all at once. Gives for each the finished command, and its files by name."""
        def finish(job):
            launcher, hosts, *command = job
            folder = self.folder()
            done = run(*launcher().command(hosts), "env", "-C", folder, *command)
            return done, {name: json.loads((folder / name).read_text())
                          for name in os.listdir(folder)}

        with ThreadPoolExecutor(len(jobs)) as pool:
            return list(pool.map(finish, jobs))

    def test_each_launcher(self):
        jobs = [(launcher, "1122", *BOTH, SUBJECT, "shuffle") for launcher in launchers_for(self)]
        for done, files in self.launch(*jobs):
            self.lines_of(done)
            profile, events = files["p.json"], files["t.json"]["traceEvents"]
            self.assertEqual(profile["command"], [SUBJECT, "shuffle"])
            self.assertEqual([(p["rank"], p["host"], p["finalized"]) for p in profile["processes"]],
                             [(rank, f"host{1 + rank // 2}", True) for rank in range(4)])
            for process in profile["processes"]:
                self.assertEqual([count for _, count, _ in process["messages"]["peers"]], [20] * 3)
                self.assertIn(place_of("subject.c", "-rank, &comms[1]"),
                              [site["at"] for site in process["sites"]])
            self.assertEqual(sum(event["ph"] == "f" for event in events), 4 * 60)

    def test_findings(self):
        for done, files in self.launch(*((SlurmPmix, hosts, BOTH[0], PLANTED, "imbalance", 64)
                                         for hosts in ("11", "12"))):
            self.lines_of(done)
            self.check_imbalance(files["p.json"])

    def test_failed_jobs(self):
        cases = [(hosts, how, verdict) for hosts in ("1111", "1122") for how, verdict in (
            ("abort", "rank 0: .*MPI_Abort"), ("die", "rank 0 has ended"), ("stall", "deadlock"))]
        results = self.launch(*((SlurmPmix, hosts, BOTH[0], SUBJECT, "fail", how)
                                for hosts, how, _ in cases))
        for (_, how, verdict), (done, files) in zip(cases, results):
            self.assertRegex(done.stderr, f"(?s)tutti: {verdict}.*p.json has the profile up to")
            self.assertEqual(done.returncode, 7 if how == "abort" else done.returncode or 1)
            profile = files["p.json"]
            self.assertRegex(profile["verdict"], verdict)
            first, *others = profile["processes"]
            self.assertEqual(counts_of(first)["MPI_Recv", "MPI_COMM_WORLD"], (3, 0))
            self.assertEqual([[call["call"] for call in p["unfinished"]] for p in others],
                             [["MPI_Sendrecv"]] * 3)

    def test_a_file_that_cannot_be_had_stops_the_job_at_its_start(self):
        cases = {("TUTTI_PROFILE=solver",): "must name a file that ends in .html or .json",
                 ("TUTTI_TRACE=missing/t.json",): "cannot write missing/t.json",
                 (BOTH[1], "TUTTI_TRACE_LIMIT=1G"): "number of MiB from 1 to 512",
                 (BOTH[0], "TUTTI_WATCHER=off"): "TUTTI_PROFILE is set, but the watcher .* is off"}
        results = self.launch(*((SlurmPmi2, "11", *words, SUBJECT, "talk") for words in cases))
        for message, (done, files) in zip(cases.values(), results):
            self.assertRegex(done.stderr, message)
            self.assertEqual((done.returncode != 0, done.stdout, files), (True, "", {}))


unittest.main()
