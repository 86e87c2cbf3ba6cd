"""What a job needs from its machine, and what it leaves there."""

import os
import shutil
import unittest

from launch import MPIEXEC, PREFIX, CommandTest, run

ACTOR = os.environ["TEST_ACTOR"]
WORK = ("init", "exchange=8000000", "introduce")
RESULT = [f"{rank} of 4, app 0, sum 6" for rank in range(4)]
NOBODY = 65534


class Footprint(CommandTest):
    def test_a_tiny_dev_shm_is_enough(self):
        script = 'mount -t tmpfs -o size=1m tmpfs /dev/shm; "$@"'
        done = self.with_own_mounts(script, MPIEXEC, "-n", 4, ACTOR, *WORK, "finalize")
        self.assertEqual(self.lines_of(done), RESULT)

    def test_no_file_is_left_behind(self):
        """The job runs from copies, on top of empty folders for temporary files."""
        script = """for place in /dev/shm /tmp /var/tmp /run; do mount -t tmpfs tmpfs $place; done
                    for ending in finalize 1:abort=1 1:raise=9; do
                        "$@" $ending 2>&1 || true
                    done | grep -c sum
                    find /dev/shm /tmp /var/tmp /run -mindepth 1; ls -A"""
        folder = self.copy_of_job()
        before = os.listdir(folder)
        environment = {"HOME": "/tmp", "TMPDIR": "/tmp", "LD_LIBRARY_PATH": "/proc/self/cwd"}
        done = self.with_own_mounts(script, "./mpiexec", "-n", 4, "/proc/self/cwd/actor", *WORK,
                                    "barrier", cwd=folder, env=environment)
        self.assertEqual(self.lines_of(done), sorted(["12", *before]))

    def copy_of_job(self):
        folder = self.folder()
        folder.chmod(0o755)
        shutil.copy(ACTOR, folder / "actor")
        for path in (MPIEXEC, PREFIX / "lib/libmpi_abi.so.1"):
            shutil.copy(path, folder)
        for path in folder.iterdir():
            path.chmod(0o755)
        return folder

    def test_an_ordinary_user(self):
        folder = self.copy_of_job()
        user = {} if os.geteuid() else {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        done = run("./mpiexec", "-n", 4, "./actor", *WORK, "finalize", cwd=folder,
                   env={"LD_LIBRARY_PATH": str(folder)}, **user)
        self.assertEqual(self.lines_of(done), RESULT)

    @unittest.skipIf(os.geteuid(), "only root can act as two users")
    def test_another_user_cannot_join(self):
        folder = self.copy_of_job()
        other = ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")
        done = run("./mpiexec", "-n", 1, *other, "./actor", "init", "say=joined", cwd=folder,
                   env={"LD_LIBRARY_PATH": str(folder)})
        self.assertIn("Permission denied", done.stderr)
        self.assertEqual(done.stdout, "")


unittest.main()
