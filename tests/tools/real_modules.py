"""The prefix's environment module, under the real Environment Modules."""

import os
import shutil
import unittest

from launch import PREFIX, CommandTest, run


@unittest.skipUnless(shutil.which("modulecmd"), "Environment Modules is not installed")
class ModuleFile(CommandTest):
    def loaded_from(self, folder):
        script = ('eval "$(modulecmd sh load tutti)" && echo "$MPI_HOME" && '
                  'echo "$PATH" && eval "$(modulecmd sh unload tutti)" && echo "$PATH"')
        done = run("sh", "-c", script, env={"MODULEPATH": str(folder)})
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout.splitlines()

    def test_a_moved_prefix_and_a_link_to_it(self):
        prefix, site = self.folder() / "my prefix", self.folder()
        shutil.copytree(PREFIX / "share/modulefiles", prefix / "share/modulefiles")
        file, = (prefix / "share/modulefiles/tutti").iterdir()
        (site / "tutti").mkdir()
        (site / "tutti" / file.name).symlink_to(file)
        path = os.environ["PATH"]
        for folder in (prefix / "share/modulefiles", site):
            self.assertEqual(self.loaded_from(folder), [str(prefix), f"{prefix}/bin:{path}", path])


unittest.main()
