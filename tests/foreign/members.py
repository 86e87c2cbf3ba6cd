"""Judging what the ranks of member.c print."""

import json
import os

from launch import CommandTest

ACTOR, MEMBER = os.environ["TEST_ACTOR"], os.environ["TEST_MEMBER"]
DEPARTURES = os.environ["TEST_DEPARTURES"]


def numbered(labels):
    """Numbers the labels in the order of their first appearance."""
    order = list(dict.fromkeys(labels))
    return [order.index(label) for label in labels]


class MembersTest(CommandTest):
    def members_of(self, done, hosts):
        """The reports, by rank, of a job whose ranks must be on these hosts."""
        members = sorted(map(json.loads, self.lines_of(done)), key=lambda member: member["rank"])
        self.assertEqual([member["rank"] for member in members], list(range(len(hosts))))
        self.assertEqual(numbered([member["memory"] for member in members]), numbered(hosts))
        self.assertEqual(len({0, *members[0]["keys"]}), 4)
        for member in members:
            self.assertEqual(member["hosts"], numbered(hosts))
            self.assertEqual(member["keys"], members[0]["keys"])
        for fence in zip(*(member["fences"] for member in members)):
            beginnings, ends = zip(*fence)
            self.assertLessEqual(max(beginnings), min(ends))
        return members
