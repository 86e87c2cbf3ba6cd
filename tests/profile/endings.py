"""A job that fails leaves the profile up to its end, and a bad file name is refused at once."""

import json
import signal
import unittest

from launch import mpiexec, run
from subject import LAYOUTS, SUBJECT, ProfileTest, counts_of


class Failures(ProfileTest):
    def check(self, profile, exit_code, verdict):
        first, *others = profile["processes"]
        self.assertEqual(profile["exit_code"], exit_code)
        self.assertRegex(profile["verdict"], verdict)
        self.assertEqual(counts_of(first)["MPI_Recv", "MPI_COMM_WORLD"], (3, 0))
        self.assertEqual([[call["call"] for call in p["unfinished"]] for p in others],
                         [["MPI_Sendrecv"]] * 3)
        for process in others:
            self.assertFalse(process["finalized"])
            self.assertEqual(counts_of(process)["MPI_Sendrecv", "MPI_COMM_WORLD"][0], 1)

    def test_a_rank_dies_or_aborts(self):
        for layout in LAYOUTS:
            for how, code, verdict in ("die", 137, "rank 0 was killed"), ("abort", 7, "MPI_Abort"):
                profile = self.profile(*layout, SUBJECT, "fail", how, may_fail=True)
                self.check(profile, code, verdict)
                self.assertEqual(self.done.returncode, code)
                self.assertRegex(self.done.stderr, f"{verdict}.*\n.*p.json has the profile up to")

    def test_a_deadlock(self):
        profile = self.profile(*LAYOUTS[1], SUBJECT, "fail", may_fail=True)
        self.check(profile, 1, "(?s)^deadlock.*MPI_Barrier")

    def test_an_interrupt(self):
        path = self.folder() / "p.json"
        job = self.start("--profile", path, "-n", 4, SUBJECT, "fail", "pause")
        self.assertEqual(job.stdout.readline(), "paused\n")
        job.terminate()
        job.wait()
        self.check(json.loads(path.read_text()), 128 + signal.SIGTERM, "SIGTERM")

    def test_no_rank_uses_mpi(self):
        self.assertEqual(self.processes("-n", 2, "true", may_fail=True), [])
        self.assert_ends(self.done, 0, "empty profile, because no rank started MPI")


class Files(ProfileTest):
    def test_a_forgotten_name_does_not_cost_the_program(self):
        program = self.folder() / "solver"
        program.write_text("precious")
        done = mpiexec("--profile", program, "echo", "ran")
        self.assert_ends(done, 2, "must name a file that ends in .html or .json")
        self.assertEqual((done.stdout, program.read_text()), ("", "precious"))

    def test_variables_stand_in_for_options(self):
        folder, names = self.folder(), {"TUTTI_PROFILE": "p.json", "TUTTI_TRACE": "t.json"}
        alone = run(SUBJECT, "ring", env=names, cwd=folder)
        self.assert_ends(alone, 0, "TUTTI_PROFILE has no effect without a launcher")
        self.lines_of(mpiexec("--trace", "u.json", "-n", 2, SUBJECT, "ring", env=names, cwd=folder))
        self.assertEqual(sorted(path.name for path in folder.iterdir()), ["p.json", "u.json"])
        self.assertEqual(len(json.loads((folder / "p.json").read_text())["processes"]), 2)

    def test_a_missing_folder_is_found_before_the_job(self):
        done = mpiexec("--profile", self.folder() / "missing/p.html", "echo", "ran")
        self.assert_ends(done, 1, "cannot write .*p.html: No such file")
        self.assertEqual(done.stdout, "")

    def test_a_profile_that_cannot_be_written_is_a_failure(self):
        folder = self.folder() / "gone"
        folder.mkdir()
        done = mpiexec("--profile", folder / "p.html", "-n", 1, "rmdir", folder)
        self.assert_ends(done, 1, "cannot write .*p.html")


unittest.main()
