"""Jobs that meet, part and fail."""

import os
import socket
import subprocess
import unittest

from launch import MPIEXEC, PATIENCE, ROOT, CommandTest, mpiexec, run

ACTOR = os.environ["TEST_ACTOR"]
FAR = {"TUTTI_PRETEND_HOSTS": "1"}
os.environ.update(TUTTI_INTERFACE="lo", TUTTI_RSH=str(ROOT / "tests/testbed/local-rsh"))


class Jobs(CommandTest):
    def setUp(self):
        self.names = self.folder() / "new" / "names"
        os.environ["TUTTI_NAMES"] = str(self.names)

    def serve(self, deed, *placement):
        server = self.start(*placement, ACTOR, "serve", "ocean", deed)
        self.assertEqual(server.stdout.readline(), "ready\n")
        return server

    def end_of(self, job):
        output, errors = job.communicate(timeout=PATIENCE)
        return subprocess.CompletedProcess(job.args, job.returncode, output, errors)

    def test_separate_runs(self):
        cases = (("-n", 2), {}, "near"), (("-n", 2), FAR, "far"), (("--host", "a,b"), FAR, "far")
        for placement, environment, distance in cases:
            with self.subTest(placement=placement, distance=distance):
                server = self.serve("twice", *placement)
                client = mpiexec("-n", 2, ACTOR, "call", "ocean", "twice", env=environment)
                self.assertEqual(self.lines_of(client), [f"call {distance}"])
                self.assertEqual(self.lines_of(self.end_of(server)), [f"serve {distance}"])
                self.assertEqual(list(self.names.iterdir()), [])

    def test_a_crash_leaves_no_name(self):
        print_pid = ("sh", "-c", 'echo $$; exec "$@"', "sh")
        server = self.start("-n", 1, *print_pid, ACTOR, "serve", "x", "")
        rank = int(server.stdout.readline())
        self.assertEqual(server.stdout.readline(), "ready\n")
        os.kill(rank, 9)
        self.end_of(server)
        self.assertIn('no running process has published "x"', run(ACTOR, "call", "x", "").stderr)
        self.assertEqual(list(self.names.iterdir()), [])

    def test_waiting_for_a_job_that_has_ended(self):
        died, left = "ended without calling MPI_Finalize", "called MPI_Finalize"
        cases = (
            ("wait", "die", {}, died),
            ("wait-any", "die", {}, died),
            ("poll", "die", {}, died),
            ("wait", "leave", {}, left),
            ("wait-any", "die", FAR, died),
            ("wait-any", "die-at-once", FAR, died),
            ("wait", "leave", FAR, left),
        )
        for waiting, ending, environment, message in cases:
            with self.subTest(waiting=waiting, ending=ending, environment=environment):
                server = self.serve(waiting, "-n", 1)
                run(ACTOR, "call", "ocean", ending, env=environment)
                self.assert_ends(self.end_of(server), 1, f"connected job, .* has {message}, but")

    def test_a_timeout_shows_a_server_that_waits_for_a_client(self):
        done = mpiexec("--timeout", 1, "-n", 1, ACTOR, "serve", "ocean", "talk")
        shown = r"  MPI_Comm_accept at .*\n +rank 0: the other side of a connection(; queues.*)?\n"
        self.assert_ends(done, 124, "timeout", shown)

    def test_join(self):
        ends = socket.socketpair()
        sides = [
            subprocess.Popen(
                [ACTOR, "join", str(end.fileno()), "talk"],
                pass_fds=[end.fileno()],
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
            for end in ends
        ]
        for side in sides:
            self.assertEqual(self.lines_of(self.end_of(side)), ["join near"])
        for end in ends:
            self.assertRaises(BlockingIOError, end.recv, 1, socket.MSG_DONTWAIT)
        for end in ends:
            end.close()

    def test_spawning_onto_other_hosts(self):
        for key in ("host", "hosts"):
            done = mpiexec("-n", 1, ACTOR, "spawn", "a,b", "work", "work", env={"TEST_KEY": key})
            self.assertEqual(self.lines_of(done), ["child far", "spawn near"])

    def test_the_universe_has_room_and_is_inherited(self):
        command = ACTOR, "spawn", "", "count", "count"
        done = mpiexec("--host", "localhost:7", "-n", 1, *command)
        self.assertEqual(self.lines_of(done), ["7 child near", "7 spawn near"])
        cores = len(self.lines_of(mpiexec("echo")))
        for done in run(*command), mpiexec("-n", 1, *command):
            size = int(self.lines_of(done)[1].split()[0])
            self.assertIn(size, range(cores, len(os.sched_getaffinity(0)) + 1))

    def test_hosts_with_networks_of_their_own(self):
        for parents, children in ("host1", "host2"), ("host2,host3", "host1,host3"):
            with self.subTest(parents=parents, children=children):
                done = run(ROOT / "tests/testbed/with-hosts", 3, "env", "-u", "TUTTI_INTERFACE",
                           MPIEXEC, "--host", parents, ACTOR, "spawn", children, "work", "work")
                if done.returncode == 77:
                    self.skipTest(done.stderr)
                self.assertEqual(self.lines_of(done), ["child far", "spawn far"])

    def test_a_disconnected_childs_abort_spares_the_parent(self):
        done = mpiexec("-n", 1, ACTOR, "spawn", "", "talk", "abort")
        self.assertEqual((done.returncode, done.stdout), (7, "spawn near\n"))
        self.assertIn("a job that rank 0 spawned has failed", done.stderr)

    def test_children_end_with_a_singleton_that_dies(self):
        done = run(ACTOR, "spawn", "", "die", "wait")
        self.assertIn("has ended without calling MPI_Finalize", done.stderr)


unittest.main()
