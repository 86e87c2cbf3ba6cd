"""What the tests of hanging jobs share."""

import os
from pathlib import Path

from launch import ROOT, marked_place

STUCK = os.environ["TEST_STUCK"]
HOSTS = {"TUTTI_RSH": f"'{ROOT}/tests/testbed/local-rsh'", "TUTTI_INTERFACE": "lo"}


def place_of(mark, file="stuck.c"):
    return marked_place(Path(__file__).with_name(file), mark)


def pids_of(job, count):
    """By rank, as the ranks print them."""
    return dict(map(int, job.stdout.readline().split()) for _ in range(count))
