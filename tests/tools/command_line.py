"""mpiexec's options, and how it finds programs."""

import os
import resource
import unittest

from launch import PREFIX, CommandTest, mpiexec, run

ACTOR = os.environ["TEST_ACTOR"]
SHOW = ("sh", "-c", 'echo "$TUTTI_RANK/$TUTTI_SIZE $A|$B"')


class Options(CommandTest):
    def test_spellings_of_the_rank_count(self):
        for option in ("-n 2", "-np 2", "--np 2", "--n=2", "-c 2", "-n 5 -n 2", "-n 2 --"):
            self.assertEqual(self.lines_of(mpiexec(*option.split(), *SHOW)), ["0/2 |", "1/2 |"])

    def test_flags_that_other_launchers_need_are_accepted(self):
        flags = "--oversubscribe --allow-run-as-root -genvall --bind-to none -n 1".split()
        self.assertEqual(self.lines_of(run(PREFIX / "bin/mpirun", *flags, *SHOW)), ["0/1 |"])

    def test_several_programs(self):
        steps = (ACTOR, "init", "introduce", "finalize")
        self.assertEqual(
            self.lines_of(mpiexec("-n", 2, *steps, ":", *steps, ":", "-n", 1, *steps)),
            [f"{rank} of 4, app {app}, sum 6" for rank, app in enumerate((0, 0, 1, 2))],
        )

    def test_variables_for_one_program_and_for_all(self):
        first = ("-env", "A", "one $x", "-genv", "A", "all", *SHOW)
        done = mpiexec(*first, ":", "-x", "B=b=c", *SHOW, ":", "-env", "B=", *SHOW, env={"A": "0"})
        self.assertEqual(self.lines_of(done), ["0/3 one $x|b=c", "1/3 all|b=c", "2/3 all|"])

    def test_the_environment_is_inherited(self):
        done = mpiexec("-n", 1, "-x", "A", *SHOW, env={"A": "a", "B": "b"})
        self.assertEqual(self.lines_of(done), ["0/1 a|b"])

    def test_arguments_arrive_unchanged(self):
        words = ["a b", "", "-n", "--help", "x=y", "$HOME", "a:b"]
        done = mpiexec("-n", 1, "printf", "<%s>", *words)
        self.assertEqual(done.stdout, "".join(f"<{word}>" for word in words))

    def test_help_and_version(self):
        self.assertIn("--bind-to", mpiexec("--help").stdout)
        self.assertRegex(mpiexec("--version").stdout, r"Tutti\) \d+\.\d+")

    def test_bad_command_lines(self):
        for line, message in {
            "": "no program",
            "-n 2": "no program",
            "true :": "no program",
            ": true": "no program",
            "-n": "-n needs a value",
            "-n 0 true": '-n is "0"',
            "-n -3 true": '-n is "-3"',
            "-np 2x true": '-np is "2x"',
            "-n 99999999999999999999 true": "must be a number of ranks",
            "--frobnicate true": "--frobnicate is not an option",
            "--bind-to desk true": '"desk", but must be one of: none',
            "--timeout soon true": "number of seconds",
            "--timeout nan true": "number of seconds",
            "--tag-output=yes true": "takes no value",
            "-x =1 true": "needs a variable's name",
            "-genv A": "-genv needs a value",
            "-wdir /no/such/place true": "/no/such/place: No such file",
            "-wdir /dev/null true": "Not a directory",
            "-n 3 -x TUTTI_EAGER_LIMIT=lots true": 'TUTTI_EAGER_LIMIT is "lots"',
        }.items():
            with self.subTest(line):
                self.assert_ends(mpiexec(*line.split()), 2, message)


class Programs(CommandTest):
    def script(self, path, text):
        path.write_text(text)
        path.chmod(0o755)
        return path

    def test_working_directory(self):
        here, there = self.folder(), self.folder()
        self.script(here / "near", "#!/bin/sh\npwd -P")
        self.script(there / "far", "#!/bin/sh\npwd -P")
        for program in ("near", "./near", "far", "./far"):
            done = mpiexec("-n", 1, "-wdir", there, program, cwd=here)
            self.assertEqual(self.lines_of(done), [str(there)])
        done = mpiexec("-wdir", there, "printenv", "PWD", ":", "near", cwd=here)
        self.assertEqual(self.lines_of(done), sorted([str(here), str(there)]))

    def test_a_missing_program_starts_nothing(self):
        done = mpiexec("echo", "started", ":", "-n", 4, "no-such-program")
        self.assert_ends(done, 127, "cannot run no-such-program: no such program")
        self.assertEqual(done.stdout, "")

    def test_programs_that_cannot_run(self):
        folder = self.folder()
        (folder / "plain").touch()
        orphan = self.script(folder / "orphan", "#!/no/such/interpreter\n")
        self.assert_ends(mpiexec("-n", 3, folder / "plain"), 126, "Permission denied")
        self.assert_ends(mpiexec("-n", 3, folder), 126, "Is a directory")
        self.assert_ends(mpiexec("-n", 3, orphan), 126, "interpreter or loader is missing")

    def test_many_ranks_under_a_low_descriptor_limit(self):
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]

        def limit(*limits):
            return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, limits)

        done = mpiexec("-n", 256, "sh", "-c", "ulimit -n", preexec_fn=limit(100, hard))
        self.assertEqual(self.lines_of(done), ["100"] * 256)
        done = mpiexec("-n", 256, ACTOR, "init", "finalize", preexec_fn=limit(1024, 1024))
        self.assertEqual(self.lines_of(done), [])
        done = mpiexec("-n", 256, "true", preexec_fn=limit(100, 100))
        self.assert_ends(done, 1, "256 ranks .*ulimit")


unittest.main()
