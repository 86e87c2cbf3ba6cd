"""Hosts that cannot be started on, are lost, or talk nonsense."""

import os
import signal
import struct
import time

from launch import MPIEXEC, PATIENCE, is_running, mpiexec, run
from remote import ACTOR, LOCAL_RSH, RemoteTest, main_on_this_machine, parent_of

CHAIN = {"TUTTI_LAUNCH_FANOUT": "1"}
JOB, LEFT = 4, 14  # kinds of message


def message(kind, rank=0, length=0):
    return struct.pack("=I4iI", kind, 0, 0, rank, 0, length) + b"\n"


class Starting(RemoteTest):
    def with_bad_host(self, deed, **env):
        """Host b does the deed, and then starts its agent. The job must have ended on host a."""
        rsh = self.script(f'[ $1 != b ] || {{ {deed}; }}\nexec "{LOCAL_RSH}" "$@"')
        done = mpiexec("--host", "a,b", ACTOR, "pid", "hang", env={"TUTTI_RSH": rsh, **env})
        self.assertFalse(any(map(is_running, map(int, done.stdout.split()))))
        return done

    def saying(self, data):
        path = self.folder() / "data"
        path.write_bytes(data)
        return f"cat {path}; sleep 60"

    def test_a_command_that_fails_is_quoted(self):
        done = self.with_bad_host(r"printf 'no route\r\nto \033host\n' >&2; exit 255")
        self.assert_ends(done, 1, "cannot start on host b: `.*/script b .*mpiexec --be-agent` "
                                  "exited with code 255; it said: no route to host")

    def test_a_missing_command(self):
        self.assert_ends(mpiexec("--host", "a", "true", env={"TUTTI_RSH": "no-such-rsh"}), 1,
                         "cannot start on host a: `no-such-rsh a .*not found")

    def test_a_host_that_never_answers(self):
        done = self.with_bad_host("echo Password:; read password", TUTTI_LAUNCH_TIMEOUT="2")
        self.assert_ends(done, 1, "cannot start on host b: .* no answer in 2 s .*Password:")

    def test_another_version(self):
        done = self.with_bad_host(self.saying(b"\1Tutti agent 0.0.1\n"))
        self.assert_ends(done, 1, "cannot start on host b: .* ran Tutti 0.0.1, but this is Tutti")

    def test_login_scripts_may_print(self):
        rsh = self.script(f'seq 50000; printf Welcome; echo Hi >&2; exec "{LOCAL_RSH}" "$@"')
        done = mpiexec("--host", "a,b", "echo", "ran", env={"TUTTI_RSH": rsh, **CHAIN})
        self.assertEqual(self.lines_of(done), ["ran", "ran"])

    def test_a_missing_program_or_directory(self):
        first = ("--host", "a,b", ACTOR, "hang", ":")
        self.assert_ends(mpiexec(*first, "./nothing"), 127,
                         "on b: cannot run ./nothing: no such program")
        self.assert_ends(mpiexec(*first, "-wdir", "/nowhere", "true"), 2,
                         "on b: cannot run in directory /nowhere")

    def test_nonsense_from_an_agent(self):
        greeting = run(MPIEXEC, "--be-agent", input=b"", text=False).stdout.splitlines(True)[0]
        for nonsense in (b"a stray line from a login script\n", message(LEFT, length=1 << 31),
                         message(LEFT, rank=2), message(LEFT, rank=-1), message(JOB)):
            with self.subTest(nonsense):
                self.assert_ends(self.with_bad_host(self.saying(greeting + nonsense)), 1,
                                 "lost host b: .* no message of Tutti's")

    def test_nonsense_to_an_agent(self):
        done = run(MPIEXEC, "--be-agent", input=message(JOB), text=False)
        self.assertIn(b"no message of Tutti's", done.stderr)
        self.assertEqual(done.returncode, 1)


class Losing(RemoteTest):
    def start_chain(self, **env):
        """Returns a job in which a starts b, and b starts c; and each host's three processes."""
        job, ranks = self.start_hanging("--host", "a,b,c", ranks=3, env={**CHAIN, **env})
        return job, [(rank, parent_of(rank), parent_of(parent_of(rank))) for rank in ranks]

    def test_killing_any_process_ends_the_job_everywhere(self):
        for victim in ("mpiexec", "root agent", "agent", "agent's front"):
            with self.subTest(victim):
                job, hosts = self.start_chain()
                pids = {"mpiexec": job.pid, "root agent": parent_of(hosts[0][2]),
                        "agent": hosts[1][1], "agent's front": hosts[1][2]}
                os.kill(pids[victim], signal.SIGKILL)
                errors = job.communicate(timeout=PATIENCE)[1]
                self.assertNotEqual(job.returncode, 0)
                if victim.startswith("agent"):
                    self.assertRegex(errors, r"\bb\b.*killed")
                self.assert_all_end([*pids.values(), *(pid for host in hosts for pid in host)])

    def test_a_stalled_reader_does_not_keep_ranks_alive(self):
        job = self.start("--host", "a", "sh", "-c", "echo $$; exec yes")
        rank = int(job.stdout.readline())
        job.terminate()
        self.assert_all_end([rank])

    def test_a_stalled_reader_and_a_stopped_rank_are_no_fault(self):
        job = self.start("--host", "a,b", "sh", "-c", "read go; seq 300000", ":",
                         "sh", "-c", "echo $$ >&2; kill -STOP $$",
                         env={**os.environ, **CHAIN, "TUTTI_HOST_TIMEOUT": "3"})
        stopped = int(job.stderr.readline())
        print("go", file=job.stdin, flush=True)
        time.sleep(4.5)
        os.kill(stopped, signal.SIGCONT)
        output, errors = job.communicate(timeout=PATIENCE)
        self.assertEqual((job.returncode, errors), (0, ""))
        self.assertTrue(output.split() == [str(i + 1) for i in range(300000)])


main_on_this_machine()
