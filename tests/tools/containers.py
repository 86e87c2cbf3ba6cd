"""Ranks in namespaces of their own, and libraries other than Tutti that join by PMI."""

import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from launch import MAY_LEAK, PREFIX, mpiexec, run
from remote import ACTOR, RemoteTest, main_on_this_machine

HELLO = ("init", "exchange=300000", "introduce", "finalize")
FOLDER = tempfile.TemporaryDirectory()
FOR_MPICH = Path(FOLDER.name, "actor")
MAY_ISOLATE = not run("unshare", "--user", "--map-root-user", "--net", "true").returncode
HAS_MPICH = shutil.which("mpicc.mpich")
HIDE = ("unshare", "--user", "--map-root-user", "--mount", "sh", "-c",
        'mount -t tmpfs x "$0" && exec "$@"', PREFIX)
CLIENT = """
import os, sys
for request in sys.argv[1:]:
    os.write(int(os.environ["PMI_FD"]), request.encode() + b"\\n")
    print(os.read(int(os.environ["PMI_FD"]), 4096).decode(), end="", flush=True)
"""
INIT = "cmd=init pmi_version=1 pmi_subversion=1"


def setUpModule():
    if HAS_MPICH:
        subprocess.check_call(("mpicc.mpich", "-w", "-D_GNU_SOURCE",
                               Path(__file__).with_name("actor.c"), "-o", FOR_MPICH))


def world(size):
    return [f"{rank} of {size}, app 0, sum {sum(range(size))}" for rank in range(size)]


@unittest.skipUnless(MAY_ISOLATE, "namespaces are not permitted")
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

    @unittest.skipUnless(HAS_MPICH, "MPICH is not installed")
    def test_an_image_that_cannot_see_the_prefix(self):
        done = mpiexec("-n", 3, "-x", "UCX_POSIX_USE_PROC_LINK=n", *HIDE, FOR_MPICH, "init",
                       "introduce", "finalize")
        self.assertEqual((done.returncode, sorted(done.stdout.splitlines())), (0, world(3)))
        self.assertIn("cannot be loaded as audit interface", done.stderr)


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


@unittest.skipUnless(HAS_MPICH, "MPICH is not installed")
class RealMpich(RemoteTest):
    def launch(self, *arguments):
        return mpiexec("--no-redirect", *arguments, env={"UCX_NET_DEVICES": "lo"})

    def test_one_job(self):
        for options in (("-n", 3), ("-H", "a,localhost,a")):
            self.assertEqual(self.lines_of(self.launch(*options, FOR_MPICH, *HELLO)), world(3))

    def test_endings(self):
        for steps, code, message in (
            (("init", "1:abort=7", "hang"), 7, "rank 1 aborted with code 7"),
            (("init", "1:exit=0", "hang"), 1, "rank 1 exited without calling MPI_Finalize"),
            (("1:exit=0", "init"), 1, "rank 1 has exited, but the MPI library of rank 0 is still"),
            (("init", "finalize", "1:exit=4"), 4, "rank 1 exited with code 4 after MPI_Finalize"),
        ):
            with self.subTest(steps):
                done = self.launch("-n", 2, FOR_MPICH, *steps)
                self.assertIn(message, done.stderr)
                self.assertEqual(done.returncode, code)

    def test_libraries_do_not_mix(self):
        done = self.launch(FOR_MPICH, *HELLO, ":", ACTOR, *HELLO)
        self.assert_ends(done, 1, "rank 1 uses Tutti, but rank 0 another MPI library")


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
