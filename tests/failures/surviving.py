"""Jobs that lose a rank at a known point."""

import os
import signal
import unittest

from launch import PATIENCE, PREFIX, ROOT, CommandTest, mpiexec, run

SCENES = os.environ["TEST_SCENES"]
ONE_LOSS = ("messages wildcards collectives creation two_groups windows files threads "
            "skipped_windows late_put torn_message torn_collective torn_accumulate")
LOSSES = {**dict.fromkeys(ONE_LOSS.split(), 1), "acknowledging": 2}
KILLED = "warning: rank . was killed by signal 9"


class Surviving(CommandTest):
    options = ["-n", 4]
    env = {}

    def play(self, scene, *options):
        return mpiexec(*self.options, *options, SCENES, scene, cwd=self.folder(), env=self.env)

    def test_scenes(self):
        for scene, losses in LOSSES.items():
            with self.subTest(scene):
                done = self.play(scene, "--with-ft")
                self.assert_ends(done, 0, KILLED)
                self.assertEqual(done.stdout, "done\n" * (4 - losses))

    def test_splits_through_a_tree(self):
        for scene in "collectives", "shunned_split":
            with self.subTest(scene):
                done = self.play(scene, "--with-ft", "-x", "TUTTI_SPLIT_TREE_RANKS=1")
                self.assert_ends(done, 0, KILLED)
                self.assertEqual(done.stdout, "done\n" * 3)

    def test_only_real_deadlocks_are_reported(self):
        expected = {
            "late_death": rf"\A.*{KILLED}.*\n\Z",
            "late_revocation": rf"\A.*{KILLED}.*\n\Z",
            "deadlock": r"(?s)\Ampiexec: deadlock.*cycle: rank 0 -> 2 -> 3 -> 0\n",
            "missing_vote": r"(?s)\Ampiexec: deadlock.*rank 2: the decision, held up by rank 0\n"
                            r".*cycle: rank 0 -> 3 -> 2 -> 0\n"}
        jobs = {scene: self.start(*self.options, "--with-ft", SCENES, scene,
                                  env={**os.environ, **self.env}) for scene in expected}
        for scene, job in jobs.items():
            with self.subTest(scene):
                self.assertRegex(job.communicate(timeout=PATIENCE)[1], expected[scene])
                self.assertEqual(job.returncode, 0 if scene.startswith("late") else 1)

    def test_revoking_needs_no_option(self):
        self.assertEqual(self.lines_of(self.play("revocation")), ["done"] * 4)

    def test_the_default_handler_still_ends_the_job(self):
        message = r"MPI_Barrier: rank 1 of the job has died \(MPIX_ERR_PROC_FAILED\)"
        self.assert_ends(self.play("fatal", "--with-ft"), 16, message)

    def test_a_job_that_loses_every_rank_fails(self):
        done = mpiexec(*self.options, "--with-ft", "sh", "-c", "exit 3", env=self.env)
        self.assert_ends(done, 3, "no rank survived")


class AcrossHosts(Surviving):
    options = ["--host", "a:2,b:2"]
    env = {"TUTTI_RSH": f"'{ROOT}/tests/testbed/local-rsh'", "TUTTI_INTERFACE": "lo"}


class OneHost(CommandTest):
    def test_what_a_rank_sent_outlives_it(self):
        done = mpiexec("--with-ft", "-n", 4, SCENES, "last_words", cwd=self.folder())
        self.assert_ends(done, 0, KILLED)

    def test_an_early_exit_is_a_death(self):
        done = mpiexec("--with-ft", "-n", 4, SCENES, "exiting")
        self.assert_ends(done, 0, "warning: rank 1 exited with code 3 before MPI_Finalize")
        self.assertEqual(done.stdout, "done\n" * 3)

    def test_a_signal_to_mpiexec_still_ends_the_job(self):
        job = self.start("--with-ft", "-n", 2, "sh", "-c", "echo up; exec sleep 100")
        job.stdout.readline()
        job.terminate()
        job.communicate(timeout=PATIENCE)
        self.assertIn(job.returncode, (-signal.SIGTERM, 128 + signal.SIGTERM))

    def test_spawning_a_replacement(self):
        done = mpiexec("--with-ft", "-n", 4, SCENES, "replacement")
        self.assert_ends(done, 0, KILLED)
        self.assertEqual(done.stdout, "done\n" * 4)

    def test_a_killed_rank_leaves_no_scratch_file(self):
        folder = self.folder()
        done = mpiexec("-n", 1, os.environ["TEST_LITTERER"], folder / "scratch")
        self.assert_ends(done, 137, "rank 0 was killed")
        self.assertEqual(list(folder.iterdir()), [])

    def test_without_a_launcher(self):
        self.assertEqual(self.lines_of(run(SCENES, "revocation")), ["done"])

    def test_the_example(self):
        program, source = self.folder() / "heat", ROOT / "examples/surviving_heat.c"
        self.lines_of(run(PREFIX / "bin/mpicc", "-O2", source, "-lm", "-o", program))
        done = mpiexec("--with-ft", "-n", 4, program)
        self.assert_ends(done, 0, KILLED)
        self.assertRegex(done.stdout, r"\ALost a rank; repeating stage 4 on the other 3\n.*correct")
        self.assert_ends(mpiexec("-n", 4, program), 137, "rank 1 was killed")


unittest.main()
