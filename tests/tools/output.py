"""The ranks' standard streams."""

import os
import random
import subprocess
import sys
import unittest

from launch import PATIENCE, CommandTest, mpiexec

ACTOR = os.environ["TEST_ACTOR"]


def python(ranks, program):
    start = "import os, random, time; rank = int(os.environ['TUTTI_RANK'])\n"
    return ("-n", ranks, sys.executable, "-Sc", start + program)


class Lines(CommandTest):
    def test_lines_written_in_random_pieces_stay_whole(self):
        lengths = [0, 1, 80, 4095, 4096, 70000, 3000000] + [100] * 1000
        program = f"""
random.seed(rank)
text = memoryview(b"".join(b"%d" % rank * length + b"\\n" for length in {lengths}))
while text:
    text = text[os.write(1, text[:random.randint(1, 9000)]):]
"""
        for option, tag in (("--oversubscribe", ""), ("--tag-output", "[{}] ")):
            expected = [tag.format(r) + str(r) * length for r in range(4) for length in lengths]
            lines = self.lines_of(mpiexec(option, *python(4, program)))
            self.assertTrue(lines == sorted(expected))

    def test_a_line_stays_whole_across_a_pause(self):
        program = "os.write(1, b'%d' % rank); time.sleep(0.2); os.write(1, b'%d\\n' % rank)"
        self.assertEqual(self.lines_of(mpiexec(*python(3, program))), ["00", "11", "22"])

    def test_the_end_of_a_stdio_block_is_no_prompt(self):
        """Rank 0 finishes its line only after rank 1's has been read."""
        program = """
if rank == 0:
    os.write(1, b"a" * 4096); os.read(0, 1); os.write(1, b"a\\n")
else:
    time.sleep(0.2); os.write(1, b"b\\n")
"""
        job = self.start(*python(2, program))
        self.assertEqual(job.stdout.readline(), "b\n")
        self.assertEqual(job.communicate("\n", PATIENCE)[0], "a" * 4097 + "\n")

    def test_last_lines_without_a_newline_are_kept_apart(self):
        self.assertEqual(mpiexec("-n", 3, "printf", "abc").stdout, "abc\nabc\nabc")

    def test_stdout_and_stderr(self):
        both = ("-n", 1, "-l", "sh", "-c", "echo 1; echo 2 >&2; echo 3")
        done = mpiexec(*both)
        self.assertEqual((done.stdout, done.stderr), ("[0] 1\n[0] 3\n", "[0] 2\n"))
        self.assertEqual(mpiexec(*both, stderr=subprocess.STDOUT).stdout, "[0] 1\n[0] 2\n[0] 3\n")

    def test_the_verdict_comes_last_on_its_own_line(self):
        done = mpiexec("-n", 1, ACTOR, "init", "begin=oops", "abort=1", stderr=subprocess.STDOUT)
        self.assertRegex(done.stdout, r"\Aoops\nmpiexec: rank 0[^\n]*\n\Z")


class Streams(CommandTest):
    def test_a_prompt_appears_and_rank_0_gets_the_answer(self):
        script = 'test $TUTTI_RANK = 0 && printf "name? "; read -r name && echo "hi $name"; true'
        job = self.start("-n", 3, "sh", "-c", script)
        self.assertEqual(job.stdout.read(6), "name? ")
        self.assertEqual(job.communicate("Ada\n", PATIENCE), ("hi Ada\n", ""))

    def test_an_open_prompt_does_not_silence_the_others(self):
        job = self.start("sh", "-c", "printf '> '; cat", ":", "sh", "-c", "sleep 0.3; echo news")
        self.assertIn("news\n", (job.stdout.readline() for _ in range(2)))

    def test_binary_data_passes_unchanged(self):
        data = random.Random(1).randbytes(5_000_000) + bytes(3_000_000)
        done = mpiexec("-n", 3, "cat", input=data, text=False)
        self.assertTrue(done.stdout == data)
        done = mpiexec("-n", 3, "head", "-c", 10, "/dev/zero", text=False)
        self.assertEqual(done.stdout, bytes(30))

    def test_a_slow_reader_loses_nothing(self):
        reading, writing = os.pipe2(os.O_NONBLOCK)
        job = self.start("-n", 4, "seq", 10000, stdout=writing)
        os.close(writing)
        with self.assertRaises(subprocess.TimeoutExpired):
            job.wait(0.5)
        os.set_blocking(reading, True)
        with open(reading) as output:
            self.assertEqual(sorted(map(int, output)), sorted([*range(1, 10001)] * 4))

    def test_a_reader_that_leaves_ends_the_job_quietly(self):
        job = self.start("-n", 3, "yes")
        self.assertEqual(job.stdout.readline(), "y\n")
        job.stdout.close()
        self.assertEqual((job.wait(PATIENCE), job.stderr.read()), (141, ""))

    def test_lost_output_is_an_error(self):
        with open("/dev/full", "w") as full:
            self.assert_ends(mpiexec("-n", 2, "echo", stdout=full), 1, "No space left")

    def test_closed_standard_streams(self):
        done = mpiexec("-n", 2, ACTOR, "init", "say=a", "finalize",
                       preexec_fn=lambda: os.closerange(0, 2))
        self.assertEqual(self.lines_of(done), [])


unittest.main()
