"""One real host in a simulated job of 100,000 ranks, whose other hosts other_hosts.py plays.

With TEST_SAMPLE=all every host has 128 ranks. Otherwise the real one has 4, and there are only
three others; what the host keeps once is still divided by 128."""

import os
import subprocess
import unittest
from collections import defaultdict
from pathlib import Path
from statistics import median

from launch import MPIEXEC, CommandTest

IS_FULL = os.environ.get("TEST_SAMPLE") == "all"
PER_HOST = 128
LOCAL = PER_HOST if IS_FULL else 4


class PretendedJob(CommandTest):
    def run_job(self, size):
        """Gives the KiB that a usual rank uses, and what else its host does."""
        starts = [*range(LOCAL, size, PER_HOST if IS_FULL else size // 3), size]
        hosts = [f"localhost:{LOCAL}"]
        hosts += [f"h{first}:{end - first}" for first, end in zip(starts, starts[1:])]
        orders = self.folder() / "orders"
        os.mkfifo(orders)
        environment = {"TUTTI_RSH": str(Path(__file__).resolve().with_name("other_hosts.py")),
                       "TUTTI_LAUNCH_FANOUT": "1", "TUTTI_HOST_TIMEOUT": "300",
                       "TUTTI_INTERFACE": "lo", "TEST_ORDERS": str(orders),
                       "TEST_LEADERS": " ".join(map(str, starts))}
        done = subprocess.run(
            [MPIEXEC, "--host", ",".join(hosts), os.environ["TEST_MEMBER"]],
            env={**os.environ, **environment}, stdin=subprocess.DEVNULL, capture_output=True,
            text=True, timeout=600)
        numbers = defaultdict(list)
        for word, number in map(str.split, self.lines_of(done)):
            numbers[word].append(int(number))
        self.assertTrue(sorted(numbers.pop("pretended")) == list(range(LOCAL, size)), "lost output")
        self.assertEqual({word: len(some) for word, some in numbers.items()},
                         {"rank": LOCAL, "shared": 1, "mpiexec": 1})
        usual = median(numbers["rank"])
        return {"rank": usual, "leader": sum(numbers["rank"]) - LOCAL * usual,
                "shared": numbers["shared"][0], "mpiexec": numbers["mpiexec"][0]}

    def test_a_rank_needs_little_more_than_in_a_small_job(self):
        small, large = self.run_job(1000), self.run_job(100_000)
        more = {word: (large[word] - small[word]) / (1 if word == "rank" else PER_HOST)
                for word in small}
        print(f"KiB: {small} and {large}; more for each rank: {more}")
        self.assertLess(sum(more.values()), 1024)
        self.assertLess(more["rank"], 256, "as if it had a table of 4 bytes for every rank")


unittest.main()
