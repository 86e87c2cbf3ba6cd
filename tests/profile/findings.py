"""Programs with one planted cause get that finding and no other, and healthy ones get none.

Other programs on the machine are a second cause, which can hide the planted one. A run that they
have disturbed must still blame nothing else but a lack of cores, and then counts as skipped.

Whether ranks lack cores also depends on the scheduler. So only `make test-findings`, which is for
an idle machine, runs all programs and fails for such a finding where none was planted."""

import os
import time
import unittest
from pathlib import Path

from subject import PLANTED, ProfileTest, place_of

CROWDING, BUSY = "more_ranks_than_cores", "busy_cores"
CAUSES = {"healthy": None, "long_messages": None, "imbalance": "load_imbalance",
          "imbalance_in_halos": "load_imbalance", "imbalance_with_polling": "load_imbalance",
          "rotating_imbalance": "load_imbalance", "slow_output": "load_imbalance",
          "pipeline": "late_senders", "sleepy_sender": "late_senders",
          "small_messages": "small_messages", "shared_core": "shared_core"}
# On eight ranks, these do run much longer for having only two cores.
KEEP_ALL_BUSY = ("healthy", "long_messages", "imbalance_with_polling", "small_messages",
                 "shared_core")

IS_FULL = os.environ.get("TEST_SAMPLE") == "all"
QUICK = ("healthy", "imbalance", "small_messages")

CPUS = sorted(os.sched_getaffinity(0))[:2]
os.sched_setaffinity(0, CPUS)


def cpu_time_of_others():
    """The seconds for which our CPUs have been neither idle nor ours, counted from anywhere."""
    rows = (line.split() for line in Path("/proc/stat").read_text().splitlines())
    idle = sum(int(row[4]) + int(row[5]) for row in rows if row[0] in (f"cpu{it}" for it in CPUS))
    return len(CPUS) * time.monotonic() - idle / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])


@unittest.skipIf(len(CPUS) < 2, "there is only one CPU")
class Findings(ProfileTest):
    def expect(self, causes, ranks, program, *options):
        """Gives the findings by kind."""
        began, taken = time.monotonic(), cpu_time_of_others()
        self.found = self.profile(*options, "-n", ranks, PLANTED, program, 80)
        is_disturbed = cpu_time_of_others() - taken > (time.monotonic() - began) / 20
        findings = {finding["kind"]: finding for finding in self.found["findings"]}
        lack_of_cores = {BUSY, CROWDING} if ranks > len(CPUS) else {BUSY}
        self.assertLessEqual(set(findings), causes | lack_of_cores, findings)
        found = set(findings) if IS_FULL else set(findings) & causes
        if found != causes and is_disturbed:
            self.skipTest(f"other programs took the cores, and the findings were {list(findings)}")
        self.assertEqual(found, causes, findings)
        return findings

    def test_each_cause(self):
        for name in CAUSES if IS_FULL else QUICK:
            for ranks in 2, 8:
                with self.subTest(program=name, ranks=ranks):
                    crowding = CROWDING if ranks == 8 and name in KEEP_ALL_BUSY else None
                    self.expect({CAUSES[name], crowding} - {None}, ranks, name)

    def test_ranks_that_mpiexec_binds_to_one_core(self):
        findings = self.expect({"shared_core"}, 2, "healthy", "--cpu-set", CPUS[0])
        self.assertIn(f"Ranks 0 and 1 were bound to CPU {CPUS[0]} ",
                      findings["shared_core"]["evidence"])

    def test_too_many_threads(self):
        self.expect({BUSY}, 2, "too_many_threads")

    def test_cpu_time_is_measured_however_the_cores_are_shared(self):
        for layout in ("-n", 8), ("--host", "a:2,b"):
            self.check_imbalance(self.profile(*layout, PLANTED, "imbalance_in_halos", 64))

    def test_a_late_sender_is_named(self):
        findings = self.expect({"late_senders"}, 2, "sleepy_sender")
        self.assertGreater(self.found["processes"][1]["cpu"]["blocked"], 60e6)
        place = place_of("planted.c", "step, WORLD, &request")
        self.assertIn(f"MPI_Wait for the MPI_Irecv at {place}. It waited longest for rank 1, "
                      "which was asleep", findings["late_senders"]["evidence"])


unittest.main()
