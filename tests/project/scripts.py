"""scripts/setup, on a pretend machine whose commands only record how they were called."""

import unittest

from launch import ROOT, CommandTest, run


class Setup(CommandTest):
    def set_up(self, *groups, **commands):
        folder = self.folder()
        present = dict.fromkeys(("cc", "make", "cmake", "python3"), "true")
        for name, body in {**present, "env": 'exec /usr/bin/env "$@"', **commands}.items():
            if body:
                (folder / name).write_text(f"#!/bin/sh\n{body}\n")
                (folder / name).chmod(0o755)
        return run(ROOT / "scripts/setup", *groups, env={"PATH": str(folder)})

    def test_nothing_is_missing(self):
        self.assertEqual(self.lines_of(self.set_up()), [])

    def test_root_installs_what_is_missing(self):
        done = self.set_up(cmake=None, id="echo 0", **{"apt-get": 'echo "apt-get $*" >&2'})
        self.assertEqual((done.returncode, done.stdout), (0, "setup: installing cmake\n"))
        self.assertRegex(done.stderr, r"update\napt-get .* install .* cmake\n")

    def test_a_failed_installation_fails(self):
        done = self.set_up(cmake=None, id="echo 0", **{"apt-get": "exit 9"})
        self.assertEqual(done.returncode, 9)

    def test_without_the_rights_it_prints_the_command(self):
        done = self.set_up("build", cmake=None, make=None, id="echo 1000", **{"apt-get": "exit 9"})
        self.assertIn("sudo apt-get install make cmake\n", done.stderr)
        self.assertEqual(done.returncode, 1)

    def test_without_the_rights_the_guest_is_left_out(self):
        done = self.set_up("guest", id="echo 1000", **{"apt-get": "exit 9"})
        self.assertIn("NFS will not be tested", done.stderr)
        self.assertEqual(done.returncode, 0)

    def test_a_missing_guest_is_a_skip(self):
        done = run(ROOT / "tests/testbed/with-guest", "true", env={"HOME": str(self.folder())})
        self.assertEqual(done.returncode, 77)

    def test_unknown_group(self):
        self.assert_ends(self.set_up("everything"), 2, "not one of")


unittest.main()
