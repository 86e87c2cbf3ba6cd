"""Which job a process that calls MPI_Init becomes part of."""

import os
import socket
import threading
import unittest

from launch import MPIEXEC, CommandTest, mpiexec, run

ACTOR = os.environ["TEST_ACTOR"]
HELLO = f"'{ACTOR}' init introduce finalize"


def world(size):
    return [f"{rank} of {size}, app 0, sum {sum(range(size))}" for rank in range(size)]


class Joining(CommandTest):
    def test_singleton(self):
        self.assertEqual(self.lines_of(run("sh", "-c", HELLO)), world(1))

    def test_sizes(self):
        for size in (1, 2, 7, 64):
            done = mpiexec("-n", size, ACTOR, "init", "introduce", "finalize")
            self.assertEqual(self.lines_of(done), sorted(world(size)))

    def test_programs_one_after_another(self):
        done = mpiexec("-n", 3, "sh", "-c", "; ".join([HELLO] * 10))
        self.assertEqual(self.lines_of(done), sorted(world(3) * 10))

    def test_a_rank_that_skips_the_second_program(self):
        done = mpiexec("-n", 2, "sh", "-c", f"{HELLO}; test $TUTTI_RANK = 1 || {HELLO}")
        self.assert_ends(done, 1, "rank 1 exited without calling MPI_Init, but rank 0")

    def test_the_child_of_a_rank_is_a_singleton(self):
        child = f"system={HELLO}"
        done = mpiexec("-n", 2, ACTOR, "init", child, "introduce", "finalize", child)
        self.assertEqual(self.lines_of(done), sorted(world(1) * 4 + world(2)))

    def test_nested_mpiexec(self):
        inner = f"system='{MPIEXEC}' -n 3 {HELLO}"
        done = mpiexec("-n", 2, ACTOR, "init", inner, "introduce", "finalize")
        self.assertEqual(self.lines_of(done), sorted(world(3) * 2 + world(2)))

    def test_a_foreign_launcher_is_refused(self):
        for name in ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"):
            done = run(ACTOR, "init", "say=ran", env={name: "4"})
            self.assertRegex(done.stderr, f"{name} is 4.*mpiexec -n 4")
            self.assertEqual((bool(done.returncode), done.stdout), (True, ""))
            self.assertEqual(self.lines_of(run("sh", "-c", HELLO, env={name: "1"})), world(1))
            done = mpiexec("-n", 2, "sh", "-c", HELLO, env={name: "4"})
            self.assertEqual(self.lines_of(done), world(2))

    def test_a_job_that_has_ended(self):
        name = mpiexec("-n", 1, "printenv", "TUTTI_JOB").stdout.strip()
        done = run(ACTOR, "init", env={"TUTTI_JOB": name, "TUTTI_RANK": "0"})
        self.assertIn("unset TUTTI_JOB", done.stderr)
        self.assertNotEqual(done.returncode, 0)

    def test_a_launcher_of_another_version(self):
        def answer():
            with listener.accept()[0] as connection:
                connection.recv(4096)
                connection.send(b"0.0.1\0")

        name = f"tutti-test-{os.getpid()}"
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
            listener.bind(f"\0{name}")
            listener.listen()
            threading.Thread(target=answer, daemon=True).start()
            done = run(ACTOR, "init", env={"TUTTI_JOB": name, "TUTTI_RANK": "0"})
        self.assertIn("but mpiexec is Tutti 0.0.1", done.stderr)
        self.assertNotEqual(done.returncode, 0)

    def test_a_rank_that_the_job_lacks(self):
        done = mpiexec("-n", 1, "env", "TUTTI_RANK=5", ACTOR, "init")
        self.assertIn("TUTTI_RANK is 5", done.stderr)
        self.assertNotEqual(done.returncode, 0)

    def test_a_mistyped_setting_is_reported_once(self):
        done = mpiexec("-n", 3, ACTOR, "init", "finalize", env={"TUTTI_EAGER_LIMT": "1"})
        self.assert_ends(done, 0, "did you mean TUTTI_EAGER_LIMIT")

    def test_the_library_is_a_good_guest(self):
        done = mpiexec("-n", 2, ACTOR, "describe", "init", "barrier", "describe", "finalize")
        lines = self.lines_of(done)  # MPI_Init keeps PMI_FD from the rank's children
        self.assertEqual(lines, lines[:1] * 2 + [lines[0].replace(" 3 inh", " 4 inh")] * 2)
        self.assertRegex(lines[0], " 3 inheritable descriptors.* 1 threads")


unittest.main()
