"""What the tests of --profile share."""

import json
import os

from launch import PREFIX, ROOT, CommandTest, mpiexec, run

SUBJECT = os.environ["TEST_SUBJECT"]
PLANTED = os.environ.get("TEST_PLANTED")
HOSTS = {"TUTTI_RSH": f"'{ROOT}/tests/testbed/local-rsh'", "TUTTI_INTERFACE": "lo"}
LAYOUTS = ("-n", 4), ("--host", "a:2,b,c")
FIXTURE = ROOT / "tests/profile/version1.json"
IS_SANITIZED = "libasan" in run("readelf", "-d", PREFIX / "lib/libmpi_abi.so.1").stdout


def place_of(source, text):
    """The one line of a test's program that has this text, as a profile names it."""
    lines = (ROOT / "tests/profile" / source).read_text().splitlines()
    number, = (number for number, line in enumerate(lines, 1) if text in line)
    return f"{source}:{number}"


def counts_of(process):
    return {(row["call"], row["on"]): (row["count"], row["bytes"]) for row in process["calls"]}


class ProfileTest(CommandTest):
    def profile(self, *arguments, env=None, may_fail=False):
        """Leaves the finished command in `done`, and the page's path in `page`."""
        folder = self.folder()
        self.page = folder / "p.html"
        self.done = mpiexec("--profile", "p.json", "--profile=p.html", *arguments, cwd=folder,
                            env={**HOSTS, **(env or {})})
        if not may_fail:
            self.lines_of(self.done)
        self.assertEqual(sorted(os.listdir(folder)), ["p.html", "p.json"])
        text = (folder / "p.json").read_text()
        self.assertIn(text, self.page.read_text())
        return json.loads(text)

    def processes(self, *arguments, **options):
        return self.profile(*arguments, **options)["processes"]

    def check_imbalance(self, profile):
        """For 64 ms of planted.c's uneven work. The finding is due unless the machine's load has
        drawn the run out so far that the imbalance is under a tenth of it."""
        *light, heavy = (process["cpu"] for process in profile["processes"])
        for cpu, planted in (heavy, 128e6), *((cpu, 16e6) for cpu in light):
            self.assertTrue(0.9 * planted < cpu["computing"] < 1.5 * planted + 16e6, cpu)
            self.assertLess(cpu["computing"], cpu["running"])
        for process in profile["processes"]:  # a wait in MPI_Finalize is no part of the run
            self.assertLess(process["cpu"]["running"], 1.01 * process["nanoseconds"] + 1e6)
        if max(process["nanoseconds"] for process in profile["processes"]) - heavy["queued"] < 3e8:
            finding, = (it for it in profile["findings"] if it["kind"] == "load_imbalance")
            self.assertEqual(finding["rank"], len(light))
            self.assertRegex(finding["evidence"], rf"rank {len(light)} used \d+ ms of CPU")
