"""The tarball and the Debian package, which dpkg installs into a folder of the test's own."""

import os
import re
import tempfile
import unittest
from pathlib import Path

from launch import PREFIX, ROOT, CommandTest, run


class Packages(CommandTest):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        done = run(ROOT / "packaging/package", PREFIX, Path(folder.name) / "the packages")
        assert done.returncode == 0, done.stderr
        cls.tarball, cls.deb = done.stdout.splitlines()

    def setUp(self):
        self.work = self.folder()

    def step(self, *command, **options):
        done = run(*command, cwd=self.work, **options)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def assert_runs_the_example(self, top, suffix=""):
        example = top / "share/doc/tutti/examples/conjugate_gradient.c"
        self.step(top / f"bin/mpicc{suffix}", example, "-lm")
        output = self.step(top / f"bin/mpiexec{suffix}", "-n", 3, "./a.out", 51)
        self.assertRegex(output, ": correct\n")
        self.assertIn(f"libmpi_abi.so.1 => {top}/", self.step("ldd", "a.out"))

    def dpkg(self, *arguments):
        path = os.environ["PATH"] + ":/usr/sbin:/sbin"
        self.step("dpkg", f"--root={self.work}", "--log=/dev/null",
                  "--force-script-chrootless,depends,not-root", *arguments, env={"PATH": path})

    def test_the_tarball(self):
        self.step("tar", "-xf", self.tarball)
        [top] = self.work.iterdir()
        self.assert_runs_the_example(top)

    def test_the_deb(self):
        for folder in ("var/lib/dpkg/alternatives", "var/log", "etc/alternatives"):
            (self.work / folder).mkdir(parents=True)
        self.dpkg("--install", self.deb)
        self.assert_runs_the_example(self.work / "usr", ".tutti")
        for name in ("mpicc", "mpiexec"):
            link = self.work / "etc/alternatives" / {"mpicc": "mpi"}.get(name, name)
            self.assertEqual(os.readlink(link), f"/usr/bin/{name}.tutti")
        self.dpkg("--purge", "tutti")
        left = [*self.work.glob("usr/**/*"), *self.work.glob("etc/alternatives/*")]
        self.assertEqual([path for path in left if not path.is_dir()], [])

    def test_the_deb_claims_no_name_that_another_mpi_could(self):
        paths = re.findall(r" (\./\S*[^/\s])(?: ->|$)", self.step("dpkg-deb", "-c", self.deb), re.M)
        self.assertIn("./usr/lib/tutti/lib/libmpi.so.12", paths)
        self.assertIn("./usr/lib/tutti/lib/open_mpi/libmpi.so.40", paths)
        self.assertEqual([path for path in paths if "tutti" not in path], [])
        self.assertRegex(self.step("dpkg-deb", "-f", self.deb, "Depends"), "libc6.*libhwloc")


unittest.main()
