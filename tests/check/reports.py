"""What the tests of --check share."""

import os
import re
from pathlib import Path

from launch import MAY_LEAK, ROOT, CommandTest, marked_place, mpiexec

HERE = Path(__file__).parent
PLANTED = os.environ["TEST_PLANTED"]
ENVIRONMENT = {"TUTTI_RSH": f"'{ROOT}/tests/testbed/local-rsh'", "TUTTI_INTERFACE": "lo"}
FINDING = re.compile(r"(?m)^\w+: check \((\w+)\): (.*)\n((?:  .*\n)+)")


def call(name, mark, file="planted.c"):
    return f"MPI_{name} at {marked_place(HERE / file, mark)}"


def checked(*arguments, flag="--check", **variables):
    leaks = {} if "right" in arguments else MAY_LEAK
    return mpiexec(flag, *arguments, env={**ENVIRONMENT, **leaks, **variables})


class CheckTest(CommandTest):
    def assert_finds(self, done, *expected):
        """Each is a kind, some words of the title, and the calls. There are no others."""
        only_warns = all(words.startswith("warning") for _, words, *_ in expected)
        self.assertEqual(done.returncode, 0 if only_warns else 1, done.stderr)
        found = {(kind, *re.findall(r"(?m)^  (\w+ at [^,\s]+)", lines)): title
                 for kind, title, lines in FINDING.findall(done.stderr)}
        self.assertCountEqual(found, [(kind, *calls) for kind, _, *calls in expected], done.stderr)
        for kind, words, *calls in expected:
            self.assertIn(words, found[(kind, *calls)])
