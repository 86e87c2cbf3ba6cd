"""What tests that drive the commands share."""

import os
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PREFIX = Path(os.environ["TEST_PREFIX"])
MPIEXEC = PREFIX / "bin" / "mpiexec"
STATUS = r"(  .*\n)+"  # what mpiexec says of the ranks when the time is up
PATIENCE = 30  # seconds after which something counts as hung

# For programs that leak on purpose, or leave the leak checker no means to run.
MAY_LEAK = {"ASAN_OPTIONS": "detect_leaks=0"}


def run(*command, env=None, **options):
    """Runs a command to its end. `env` adds to the environment."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    environment = {**os.environ, **(env or {})}
    return subprocess.run(list(map(str, command)), env=environment, timeout=PATIENCE, **options)


def mpiexec(*arguments, **options):
    return run(MPIEXEC, *arguments, **options)


def sanitizers():
    """What an interpreter must preload for a sanitized library."""
    words = run("ldd", PREFIX / "lib/libmpi_abi.so.1").stdout.split()
    return " ".join(word for word in words if word.startswith("/") and "san.so" in word)


def marked_place(path, mark):
    """As a report names the line of a source that has the comment `at: MARK`."""
    lines = path.read_text().splitlines()
    return f"{path.name}:{next(n for n, line in enumerate(lines, 1) if f' at: {mark}' in line)}"


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class CommandTest(unittest.TestCase):
    def folder(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        return Path(folder.name).resolve()

    def start(self, *arguments, **options):
        """Starts mpiexec, with pipes for its three streams and no terminal."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        options = {**pipes, "text": True, "start_new_session": True, **options}
        job = subprocess.Popen([MPIEXEC, *map(str, arguments)], **options)
        self.addCleanup(job.__exit__, None, None, None)
        self.addCleanup(job.kill)
        return job

    def with_own_mounts(self, script, *arguments, **options):
        """Runs a shell script that may mount what it likes, seen by no one else."""
        unshare = ("unshare", "--mount") + (("--map-root-user",) if os.geteuid() else ())
        if run(*unshare, "mount", "-t", "tmpfs", "tmpfs", "/dev/shm").returncode:
            self.skipTest("mount namespaces are not permitted")
        return run(*unshare, "sh", "-ec", script, "sh", *arguments, **options)

    def lines_of(self, done):
        """The sorted output of a command that must have succeeded in silence."""
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return sorted(done.stdout.splitlines())

    def assert_ends(self, done, code, message, details=""):
        """The command gave this exit code, and one line that matches `message`.

        `details` matches any lines that follow."""
        self.assertRegex(done.stderr, rf"\A[^\n]*{message}[^\n]*\n{details}\Z")
        self.assertEqual(done.returncode, code)

    def assert_soon(self, condition, what):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            self.assertLess(time.monotonic(), deadline, what)
            time.sleep(0.005)
