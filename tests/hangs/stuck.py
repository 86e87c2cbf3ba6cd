"""What the tests of hanging jobs share."""

import os
from pathlib import Path

from launch import ROOT

STUCK = os.environ["TEST_STUCK"]
HOSTS = {"TUTTI_RSH": f"'{ROOT}/tests/testbed/local-rsh'", "TUTTI_INTERFACE": "lo"}


def place_of(mark, file="stuck.c"):
    lines = Path(__file__).with_name(file).read_text().splitlines()
    return f"{file}:{next(n for n, line in enumerate(lines, 1) if f' at: {mark}' in line)}"


def pids_of(job, count):
    """By rank, as the ranks print them."""
    return dict(map(int, job.stdout.readline().split()) for _ in range(count))
