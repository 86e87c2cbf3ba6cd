"""Signals to mpiexec, and jobs on a terminal."""

import os
import pty
import select
import signal
import unittest

from launch import MPIEXEC, PATIENCE, is_running
from remote import ACTOR, LOCAL_RSH, RemoteTest, parent_of, status_of

WRAPPER = ("sh", "-c", '"$@"; true', "sh")


def agent_above(pid, front):
    return pid if parent_of(pid) == front else agent_above(parent_of(pid), front)


class SignalTest(RemoteTest):
    def start_ranks(self, *command):
        job = self.start("-n", 3, *command, "pid", "hang")
        return job, [int(job.stdout.readline()) for _ in range(3)]


class Signals(SignalTest):
    def test_sigkill_takes_every_rank_along(self):
        commands = ((ACTOR,), (ACTOR, "init"), (*WRAPPER, ACTOR), (*WRAPPER, ACTOR, "init"))
        for victims in ("front", "agent", "front agent"):
            for command in commands:
                with self.subTest(victims=victims, command=command):
                    job, ranks = self.start_ranks(*command)
                    pids = {"front": job.pid, "agent": agent_above(ranks[0], job.pid)}
                    for number in (signal.SIGSTOP, signal.SIGKILL):  # neither gets to clear up
                        for victim in reversed(victims.split()):
                            os.kill(pids[victim], number)
                    self.assert_all_end([*ranks, *pids.values()])

    def test_a_member_in_its_own_session_dies_with_the_launcher(self):
        job, ranks = self.start_ranks(*WRAPPER, "setsid", ACTOR, "init")
        job.send_signal(signal.SIGSTOP)
        os.kill(agent_above(ranks[0], job.pid), signal.SIGKILL)
        self.assert_all_end(ranks)

    def test_ending_signals(self):
        for number, code in ((signal.SIGTERM, 143), (signal.SIGHUP, 129)):
            job, ranks = self.start_ranks(*WRAPPER, ACTOR, "init")
            job.send_signal(number)
            self.assertRegex(job.communicate(timeout=PATIENCE)[1], f"mpiexec: .*{number.name}")
            self.assertEqual(job.returncode, code)
            self.assertFalse(any(map(is_running, ranks)))

    def test_ranks_can_catch_signals(self):
        catches = (f"catch={signal.SIGTERM:d}", f"catch={signal.SIGUSR1:d}")
        job, _ = self.start_ranks(*WRAPPER, ACTOR, "init", *catches)
        for number in (signal.SIGUSR1, signal.SIGTERM):
            job.send_signal(number)
            self.assertEqual([job.stdout.readline() for _ in range(3)], ["caught\n"] * 3)
        self.assertEqual(job.wait(PATIENCE), 143)

    def test_a_stalled_reader_does_not_keep_ranks_alive(self):
        job = self.start("--timeout", 0.3, "-n", 1, "sh", "-c", "echo $$; exec yes")
        self.assert_all_end([int(job.stdout.readline())])

    def test_nohup_is_respected(self):
        job = self.start("-n", 1, "sh", "-c", "echo ready; cat",
                         preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
        job.stdout.readline()
        job.send_signal(signal.SIGHUP)
        self.assertEqual(job.communicate("alive", PATIENCE), ("alive", ""))
        self.assertEqual(job.returncode, 0)


class Terminal(SignalTest):
    def setUp(self):
        shell, self.terminal = pty.fork()
        if shell == 0:
            environment = {**os.environ, "PS1": "ready> ", "M": str(MPIEXEC), "A": ACTOR,
                           "TUTTI_RSH": f"'{LOCAL_RSH}'", "TUTTI_HOST_TIMEOUT": "3"}
            os.execvpe("bash", ["bash", "--norc", "--noediting", "+o", "history"], environment)
        self.addCleanup(os.waitpid, shell, 0)
        self.addCleanup(os.close, self.terminal)
        self.unread = ""
        self.type("stty -echo\n", "ready> ")
        self.type("", "ready> ")

    def type(self, keys, expected):
        """Returns what the terminal shows before `expected`."""
        os.write(self.terminal, keys.encode())
        while expected not in self.unread:
            self.assertTrue(select.select([self.terminal], [], [], PATIENCE)[0], self.unread)
            self.unread += os.read(self.terminal, 4096).decode()
        before, _, self.unread = self.unread.partition(expected)
        return before

    def test_rank_0_reads_the_terminal_across_a_suspension(self):
        script = "test -t 0 && echo $$ waits && read x && echo got $x; :"
        reader = self.type(f"\"$M\" -n 2 sh -c '{script}'\n", " waits").split()[-1]
        self.type("\x1a", "ready> ")
        # Until it has stopped, its read could take what is typed for the shell.
        self.assert_soon(lambda: status_of(reader)[0] == "T", "rank 0 was not suspended")
        self.type("fg\n", "got $x")
        self.type("word\n", "got word")

    def test_other_hosts_are_suspended_too_and_are_not_lost(self):
        script = "[ $TUTTI_RANK = 1 ] || { echo $$ waits; read x; echo got $x; }"
        reader = self.type(f"\"$M\" --host a,b sh -c '{script}'\n", " waits").split()[-1]
        self.type("\x1a", "ready> ")
        self.assert_soon(lambda: status_of(reader)[0] == "T", "rank 0 was not suspended")
        self.type("sleep 4.5\n", "ready> ")
        self.type("fg\n", "got $x")
        self.type("word\n", "got word")
        self.type("", "ready> ")
        self.type("echo code $?\n", "code 0")

    def test_ctrl_c_reaches_other_hosts_once(self):
        self.type(f'"$M" --host a "$A" catch={signal.SIGINT:d} pid hang\n', "\n")
        shown = self.type("\x03", "will kill them") + self.type("\x03", "ready> ")
        self.assertEqual(shown.count("caught"), 1, shown)
        self.assertIn("mpiexec: the job was ended by signal 2", shown)

    def test_a_job_in_the_background_leaves_the_terminal_alone(self):
        self.type('"$M" -n 2 "$A" init sleep=100 finalize & wait $!; echo code $?\n', "code 0")

    def test_ctrl_c_arrives_once(self):
        steps = f"catch={signal.SIGINT:d} init barrier 0:say=up hang"
        self.type(f'"$M" -n 2 "$A" {steps}\n', "up")
        shown = self.type("\x03", "will kill them")
        self.assertEqual(shown.count("caught"), 2, shown)
        self.assertRegex(self.type("\x03", "ready> "), "SIGINT.*a second signal")
        self.type("echo code $?\n", "code 130")


for inherited in (signal.SIGHUP, signal.SIGINT, signal.SIGTSTP):  # nohup or "&" may have been used
    signal.signal(inherited, signal.SIG_DFL)
unittest.main()
