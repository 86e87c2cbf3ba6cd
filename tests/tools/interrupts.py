"""Ranks that handle a signal which ends the job get to finish."""

import os
import signal
import time
from pathlib import Path

from launch import PATIENCE, is_running
from remote import ACTOR, RemoteTest, main_on_this_machine, parent_of

LAYOUTS = ("-n", 3), ("--host", "a,localhost,b")
WRAPPER = ("sh", "-c", '"$@"; true', "sh")
NOTICE = "mpiexec: waiting for the ranks .* a second signal will kill them\n"
ENDED = "the job was ended by signal"


def family_of(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [pid, *(member for child in children for member in family_of(int(child)))]


class Interrupts(RemoteTest):
    def start_ready(self, options, steps, **settings):
        """Each rank says its pid once it has taken the steps before "|"."""
        before, after = steps.split("|")
        return self.start(*options, ACTOR, *before.split(), "pid", *after.split(),
                          env={**os.environ, **settings})

    def ranks_of(self, job):
        return [int(job.stdout.readline()) for _ in range(3)]

    def assert_finishes(self, job, number, lines, then="", where=""):
        output, errors = job.stdout.read(), job.stderr.read()
        self.assertEqual(sorted(output.splitlines()), lines, job.args)
        self.assertRegex(errors,
                         rf"\A({NOTICE})?mpiexec: {where}{ENDED} {number:d}, [^;\n]*{then}[^;]*\Z")
        self.assertEqual(job.wait(PATIENCE), -number if number == signal.SIGINT else 128 + number)

    def test_a_long_checkpoint(self):
        cases = [(layout, signal.SIGTERM) for layout in LAYOUTS]
        cases += [((*LAYOUTS[0], *WRAPPER), signal.SIGHUP), (LAYOUTS[0], signal.SIGINT)]
        steps = "count={:d} init | await sleep=4500 barrier say=saved finalize"
        jobs = [(self.start_ready(options, steps.format(number)), number)
                for options, number in cases]
        for job, number in jobs:
            self.ranks_of(job)
            job.send_signal(number)
            job.send_signal(number)  # as `timeout` does
        for job, number in jobs:
            self.assert_finishes(job, number, ["saved"] * 3)

    def test_some_ranks_die_and_others_wait_for_them(self):
        steps = "0:count=15 1:count=15 init | await 1:receive=2 sleep=2000 say=saved exit=3"
        jobs = [self.start_ready(layout, steps) for layout in LAYOUTS]
        for job in jobs:
            self.ranks_of(job)
            job.terminate()
        for job in jobs:
            self.assert_finishes(job, signal.SIGTERM, ["saved"])

    def test_programs_behind_scripts_that_have_not_joined(self):
        nested = ("sh", "-c", 'sleep 600 & (trap "" TERM; sleep 600) & "$@"; true', "sh", *WRAPPER)
        jobs = [self.start_ready((*layout, *nested), "count=15 | await sleep=700 tally")
                for layout in LAYOUTS]
        for job in jobs:
            self.ranks_of(job)
            job.terminate()
        for job in jobs:
            self.assert_finishes(job, signal.SIGTERM, ["1"] * 3)

    def test_a_signal_to_every_process_arrives_once(self):
        relay = self.script('shift; cat | sh -c "$*" | cat')  # as ssh, which the signal hits too
        for layout in LAYOUTS:
            job = self.start_ready(layout, "count=15 | await sleep=1000 tally", TUTTI_RSH=relay)
            self.ranks_of(job)
            for pid in family_of(job.pid):
                os.kill(pid, signal.SIGTERM)
            self.assert_finishes(job, signal.SIGTERM, ["1"] * 3, where="(on [ab]: )?")

    def test_a_rank_dies_of_it_before_mpiexec_has_it(self):
        job = self.start_ready(LAYOUTS[0], "0:count=15 | 0:await 0:sleep=1000 0:say=saved 1:hang "
                                           "2:hang")
        ranks = self.ranks_of(job)
        victim = next(pid for pid in ranks
                      if b"TUTTI_RANK=1\0" in Path(f"/proc/{pid}/environ").read_bytes())
        os.kill(victim, signal.SIGTERM)
        self.assert_soon(lambda: not Path(f"/proc/{victim}").exists(), "it was not reaped")
        job.terminate()
        self.assert_finishes(job, signal.SIGTERM, ["saved"])

    def test_a_rank_that_alone_dies_of_it_ends_the_job(self):
        for layout in LAYOUTS:
            job = self.start_ready(layout, "| 2:raise=15 hang")
            self.assertRegex(job.communicate(timeout=PATIENCE)[1], "rank 2 was killed by signal 15")
            self.assertEqual(job.returncode, 143)

    def test_a_signal_to_one_agent_reaches_every_rank(self):
        job = self.start_ready(LAYOUTS[1], "count=15 | await tally")
        agent = next(pid for pid in map(parent_of, self.ranks_of(job)) if parent_of(pid) != job.pid)
        self.assertNotIn(b"mpiexec", Path(f"/proc/{agent}/cmdline").read_bytes())
        os.kill(agent, signal.SIGTERM)
        self.assertEqual((job.stdout.read(), job.wait(PATIENCE)), ("1\n" * 3, 143))

    def test_a_second_signal_kills_them(self):
        jobs = [self.start_ready(layout, "0:ignore=15 1:count=15 2:count=15 | hang")
                for layout in LAYOUTS]
        ranks = [rank for job in jobs for rank in self.ranks_of(job)]
        for job in jobs:
            job.terminate()
        for job in jobs:
            self.assertRegex(job.stderr.readline(), NOTICE)
        self.assertTrue(all(map(is_running, ranks)))
        for job in jobs:
            job.terminate()
            self.assert_finishes(job, signal.SIGTERM, [], "; then a second signal killed the ranks")
        self.assertFalse(any(map(is_running, ranks)))

    def test_an_abort_or_a_deadlock_still_ends_them(self):
        for steps, then in ("1:abort=5 hang", "rank 1: MPI_Abort"), ("receive=0", "deadlock"):
            job = self.start_ready(LAYOUTS[0], f"count=15 init | await {steps}")
            self.ranks_of(job)
            job.terminate()
            self.assertRegex(job.communicate(timeout=PATIENCE)[1], f": {ENDED} 15.*; then {then}")

    def test_a_host_that_has_not_answered_is_not_waited_for(self):
        started = self.folder() / "started"
        job = self.start("--host", "a", "true", env={
            **os.environ, "TUTTI_RSH": self.script(f"touch {started}; exec sleep 600"),
            "TUTTI_LAUNCH_TIMEOUT": "600"})
        self.assert_soon(started.exists, "the command did not start")
        job.terminate()
        self.assertEqual(job.wait(PATIENCE), 143)

    def test_a_stalled_reader_does_not_keep_mpiexec_alive(self):
        job = self.start("-n", 1, "yes")
        job.stdout.readline()
        time.sleep(0.1)
        job.terminate()
        self.assertEqual(job.wait(PATIENCE), 143)


for inherited in (signal.SIGHUP, signal.SIGINT):  # nohup or "&" may have been used
    signal.signal(inherited, signal.SIG_DFL)
main_on_this_machine()
