"""Ranks in namespaces of their own, and the PMI that mpiexec serves."""

import sys
import unittest

from launch import MAY_LEAK, mpiexec
from remote import ACTOR, HELLO, RemoteTest, main_on_this_machine, may_isolate, world

CLIENT = """
import os, sys
for request in sys.argv[1:]:
    os.write(int(os.environ["PMI_FD"]), request.encode() + b"\\n")
    print(os.read(int(os.environ["PMI_FD"]), 4096).decode(), end="", flush=True)
"""
INIT = "cmd=init pmi_version=1 pmi_subversion=1"


@unittest.skipUnless(may_isolate(), "namespaces are not permitted")
class Namespaces(RemoteTest):
    def test_ranks_join_from_each_kind(self):
        for kinds in ("--user", "--user --map-root-user --mount", "-Ur --pid --fork --mount-proc",
                      "-Ur --net", "-Ur --net --ipc --uts --pid --fork --mount-proc"):
            with self.subTest(kinds):
                done = mpiexec("-n", 3, "unshare", *kinds.split(), ACTOR, *HELLO, env=MAY_LEAK)
                self.assertEqual(self.lines_of(done), world(3))

    def test_a_failure_inside(self):
        done = mpiexec("-n", 2, "unshare", "-Ur", "--net", "--pid", "--fork", ACTOR, "init",
                       "1:abort=7", "hang")
        self.assert_ends(done, 7, "rank 1: MPI_Abort")

    def test_hosts_need_their_network(self):
        done = mpiexec("-H", "a,b", "unshare", "-Ur", "--net", ACTOR, *HELLO)
        self.assert_ends(done, 16, "give its container the host's network")

    def test_no_way_out(self):
        close = ("bash", "-c", 'exec {PMI_FD}>&- "$@"', "bash")
        done = mpiexec("-n", 2, "unshare", "-Ur", "--net", *close, ACTOR, *HELLO)
        self.assertIn("the host's network namespace or the descriptor PMI_FD", done.stderr)
        self.assertEqual((bool(done.returncode), done.stdout), (True, ""))


class SeparateJobs(RemoteTest):
    def test_a_runtime_that_drops_the_variables_is_not_silent(self):
        runtime = self.folder() / "apptainer"
        runtime.write_text('#!/bin/sh\nshift 2\nexec env $CLEAN "$@"\n')
        runtime.chmod(0o755)
        command = (runtime, "exec", "image.sif", ACTOR, *HELLO)
        for words in (command, (self.script(" ".join(f'{word}' for word in command)),)):
            done = mpiexec("-n", 2, *words, env={"CLEAN": "-i"})
            self.assert_ends(done, 0, "no rank joined .* 2 separate jobs .*apptainer must pass on")
            self.assertEqual(self.lines_of(mpiexec("-n", 2, *words)), world(2))
        self.assertEqual(self.lines_of(mpiexec("-n", 1, *command, env={"CLEAN": "-i"})), world(1))


class Protocol(RemoteTest):
    def ask(self, *requests, options=("-n", 1)):
        return mpiexec(*options, sys.executable, "-Sc", CLIENT, *requests)

    def test_answers(self):
        done = self.ask(INIT, "cmd=get_universe_size", "cmd=get kvsname=k key=PMI_process_mapping",
                        "cmd=get kvsname=k key=absent",
                        f"cmd=put kvsname=k key=a value={'x' * 1025}",
                        "cmd=finalize", options=("-H", "a:2,b:2,c"))
        self.assertEqual(sorted(set(self.lines_of(done))), [
            "cmd=finalize_ack rc=0",
            "cmd=get_result rc=-1 msg=key_not_found value=unknown",
            "cmd=get_result rc=0 msg=success value=(vector,(0,2,2),(2,1,1))",
            "cmd=put_result rc=-1 msg=too_long",
            "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0",
            "cmd=universe_size size=5 rc=0"])

    def test_what_is_not_served_ends_the_job(self):
        for requests in (("cmd=init pmi_version=2",), ("cmd=barrier_in",), (INIT, "mcmd=spawn"),
                         (INIT, "x" * 20000)):
            done = self.ask(*requests)
            self.assertRegex(done.stderr, "rank 0 has an MPI library .* does not serve")
            self.assertEqual(done.returncode, 1)

    def test_the_library_can_use_it_too(self):
        done = mpiexec("-H", "a:2,b", "env", "-u", "TUTTI_JOB", ACTOR, *HELLO)
        self.assertEqual(self.lines_of(done), world(3))


main_on_this_machine()
