#!/usr/bin/env python3
"""Plays all of a job's hosts but mpiexec's own, as its TUTTI_RSH with TUTTI_LAUNCH_FANOUT=1.

To mpiexec this is the tree of agents: every pretended rank publishes an address, prints a line,
passes the fences and ends. A rank that rank 0 deals with gets a stand-in (stand_in.h), which
joins through PMI. TEST_LEADERS lists each pretended host's first rank, and then the job's size."""

import os
import re
import selectors
import socket
import struct
import subprocess
import sys
from pathlib import Path

MEMBER = os.environ["TEST_MEMBER"]
*LEADERS, SIZE = map(int, os.environ["TEST_LEADERS"].split())
RANKS = range(LEADERS[0], SIZE)
VERSION = subprocess.run([MEMBER, "version"], stdout=subprocess.PIPE, check=True).stdout

HEADER = struct.Struct("IiiiiI")
SOURCE = Path(__file__).resolve().parents[2] / "tools/mpiexec/agents/message.h"
KINDS = re.findall(r"^    MESSAGE_(\w+),", SOURCE.read_text(), re.MULTILINE)
FINALIZED, STDOUT, ORDER_BYTES, PART_BYTES = 1, 1, 32, 256


def send(kind, ranks=(0,), number=0, payload=lambda rank: b""):
    code = KINDS.index(kind)
    for rank in ranks:
        data = payload(rank)
        sys.stdout.buffer.write(HEADER.pack(code, 0, 0, rank, number, len(data)) + data + b"\n")
    sys.stdout.buffer.flush()


class StandIn:
    """It is told that it has a host to itself, so that it waits for no other rank."""

    def __init__(self, rank, values, events):
        assert rank in LEADERS, f"rank 0 deals with rank {rank}, which leads no host"
        mapping = f"(vector,(0,1,{rank}),(1,1,1),(0,1,{SIZE}))"
        self.rank, self.values = rank, {**values, "PMI_process_mapping": mapping}
        self.line, theirs = socket.socketpair()
        identity = {"PMI_FD": str(theirs.fileno()), "PMI_RANK": str(rank), "PMI_SIZE": str(SIZE)}
        with theirs:
            self.process = subprocess.Popen(
                [MEMBER, "stand-in"], env={**os.environ, **identity}, pass_fds=[theirs.fileno()],
                stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, bufsize=0)
        events.register(self.line, selectors.EVENT_READ, self.hear)

    def publish_address(self):
        parts = [text for key, text in self.values.items()
                 if re.fullmatch(rf"tutti-address-\d+-{self.rank}", key)]
        if parts:
            send("ADDRESS", [self.rank], payload=lambda _: bytes.fromhex("".join(parts)))

    def hear(self):
        words = dict(word.split("=") for word in self.line.recv(4096).decode().split())
        assert words.get("cmd", "abort") != "abort", f"the stand-in for rank {self.rank} has failed"
        if words["cmd"] == "put":
            self.values[words["key"]] = words["value"]
        if words["cmd"] == "barrier_in":
            self.publish_address()
        reply = {"init": "response_to_init", "get_appnum": "appnum appnum=0",
                 "get_my_kvsname": "my_kvsname kvsname=job", "put": "put_result",
                 "get": f"get_result value={self.values.get(words.get('key'), '')}",
                 "barrier_in": "barrier_out"}[words["cmd"]]
        self.line.sendall(f"cmd={reply} rc=0\n".encode())


class Agents:
    def __init__(self):
        self.events, self.unread = selectors.DefaultSelector(), bytearray()
        self.values, self.stand_ins = {}, {}
        self.fences, self.lines_taken = 0, 0
        self.orders = os.open(os.environ["TEST_ORDERS"], os.O_RDWR)
        self.events.register(sys.stdin, selectors.EVENT_READ, self.hear_root)

    def stand_in(self, rank):
        if rank not in self.stand_ins:
            self.stand_ins[rank] = StandIn(rank, self.values, self.events)
        return self.stand_ins[rank]

    def pass_order(self):
        order = os.read(self.orders, ORDER_BYTES)
        self.stand_in(struct.unpack_from("q", order)[0]).process.stdin.write(order)

    def arrive(self):
        for first, end in zip(LEADERS, [*LEADERS[1:], SIZE]):
            send("ARRIVED", [first],
                 payload=lambda _: struct.pack(f"{end - first}i", *range(first, end)))

    def on_job(self, plan):
        """The job's key and secret come just before the list of agents."""
        secrets = plan[:plan.index(b"(vector,")][-24:]
        self.values["tutti-record-0"] = (VERSION.ljust(48, b"\0") + secrets).hex()
        send("ADDRESS_WANTED", RANKS[:1], number=0)

    def on_address_found(self, address):
        """Rank 0's, which will do for all that no one talks to. It greets two hosts at first."""
        for at in range(0, len(address), PART_BYTES):
            self.values[f"tutti-address-{at // PART_BYTES}-0"] = address[at:at + PART_BYTES].hex()
        send("ADDRESS", sorted(set(RANKS) - set(LEADERS)), payload=lambda _: address)
        self.stand_in(LEADERS[0])
        self.stand_in(LEADERS[-1])
        self.events.register(self.orders, selectors.EVENT_READ, self.pass_order)
        self.arrive()

    def on_fence_over(self, _):
        self.fences += 1
        if self.fences == 1:
            return self.arrive()
        self.dismiss_stand_ins()
        send("DATA", RANKS, STDOUT, lambda rank: b"pretended %d\n" % rank)

    def on_data_taken(self, _):
        self.lines_taken += 1
        if self.lines_taken == len(RANKS):
            send("DATA", RANKS, STDOUT)
            send("LEFT", RANKS, FINALIZED)
            send("RETIRED", RANKS)

    def on_finish(self, _):
        send("DONE")
        sys.exit()

    def on_kill(self, _):
        sys.exit(1)

    def hear_root(self):
        data, at = os.read(sys.stdin.fileno(), 1 << 20), 0
        assert data, "mpiexec has gone"
        self.unread += data
        while at + HEADER.size <= len(self.unread):
            kind, *_, length = HEADER.unpack_from(self.unread, at)
            end = at + HEADER.size + length + 1
            if end > len(self.unread):
                break
            if handler := getattr(self, f"on_{KINDS[kind].lower()}", None):
                handler(bytes(self.unread[at + HEADER.size:end - 1]))
            at = end
        del self.unread[:at]

    def dismiss_stand_ins(self):
        while self.stand_ins:
            _, stand_in = self.stand_ins.popitem()
            self.events.unregister(stand_in.line)
            stand_in.process.kill()
            stand_in.process.wait()

    def run(self):
        sys.stdout.buffer.write(b"\1Tutti agent " + VERSION + b"\n")
        try:
            while True:
                send("HEARTBEAT")
                for entry, _ in self.events.select(1)[:1]:
                    entry.data()
        finally:
            self.dismiss_stand_ins()


Agents().run()
