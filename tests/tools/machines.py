"""Machines that hwloc imagines, and where three launchers say that they put ranks on them."""

import ctypes
import os
import re
import socket
import tempfile
from pathlib import Path

from launch import ROOT, CommandTest, mpiexec, run
from map_table import ANY_MACHINE, CPUSET, IN_CPUSET, WITH_THREADS, rows

UNPACKED = Path.home() / ".cache/tutti-launchers"
FOLDER = tempfile.TemporaryDirectory()
CORES = 128


def numbers(text):
    ranges = [[int(end) for end in part.split("-")] for part in text.split(",")]
    return {number for ends in ranges for number in range(ends[0], ends[-1] + 1)}


class Machine:
    """As Linux numbers them, core c has the CPUs c and 128 + c."""

    def __init__(self, threads, table, cores=range(CORES)):
        self.threads, self.table = threads, table
        path = f"{FOLDER.name}/{threads}-{len(cores)}.xml"
        self.env = {"HWLOC_XMLFILE": path}
        hwloc, topology = ctypes.CDLL("libhwloc.so.15"), ctypes.c_void_p()
        hwloc.hwloc_bitmap_alloc.restype = ctypes.c_void_p
        kept = ctypes.c_void_p(hwloc.hwloc_bitmap_alloc())
        for cpu in self.cpus_of(cores):
            hwloc.hwloc_bitmap_set(kept, cpu)
        units = "pu:1" if threads == 1 else f"pu:2(indexes=2*{CORES}:1*2)"
        shape = f"package:2 l3:4 [numa] core:16 {units}".encode()
        assert not (hwloc.hwloc_topology_init(ctypes.byref(topology))
                    or hwloc.hwloc_topology_set_synthetic(topology, shape)
                    or hwloc.hwloc_topology_load(topology)
                    or hwloc.hwloc_topology_restrict(topology, kept, 1)
                    or hwloc.hwloc_topology_export_xml(topology, path.encode(), 0))
        self.cores = list(cores)

    def cpus_of(self, cores):
        return {core + CORES * thread for core in cores for thread in range(self.threads)}

    def expected(self, words):
        host, seats = socket.gethostname(), []
        for word in words:
            name, _, seat = word.rpartition(":")
            host = name or host
            if seat.startswith("t"):
                seat = {thread // 2 + CORES * (thread % 2) for thread in numbers(seat[1:])}
            elif not seat.startswith("~"):
                seat = self.cpus_of(numbers(seat))
            seats.append((host, seat))
        return seats

    def by_tutti(self, *options):
        done = mpiexec("--dry-run", *options, "no-such-program", env=self.env)
        form = r"on (\S+): \S+ (?:bound to CPUs? (\S+)|not bound(?:, starts on CPU )?(\d*))"
        return done.stderr or [(host, numbers(cpus) if cpus else f"~{start}")
                               for host, cpus, start in re.findall(form, done.stdout)]

    def by_hydra(self, *options):
        done = run(UNPACKED / "hydra", *options, "true", env={**self.env, "HYDRA_TOPO_DEBUG": "1"})
        masks = dict(re.findall(r"process (\d+) binding: ([01]+)", done.stdout))
        return [(socket.gethostname(),
                 {cpu for cpu, bit in enumerate(masks[str(rank)]) if bit == "1"})
                for rank in range(len(masks))]

    def by_open_mpi(self, *options):
        """Without launching, it knows no slots of this host."""
        if "-H" not in options:
            options = ("-H", "here:128", *options)
        done = run(UNPACKED / "open-mpi", "--allow-run-as-root", "--mca", "plm_rsh_agent", "false",
                   "--do-not-launch", "--do-not-resolve", "--display-map", *options, "true",
                   env=self.env)
        seats, host = {}, None
        for name, rank, text in re.findall(r"node: (\S+)|rank: (\d+) Bound: (.*)", done.stdout):
            host = socket.gethostname() if name == "here" else name or host
            if rank:
                seats[int(rank)] = (host, {
                    self.cores[int(core)] + CORES * thread
                    for core, threads in re.findall(r"core (\d+)\[hwt ([\d-]+)", text)
                    for thread in numbers(threads)})
        return [seats[rank] for rank in sorted(seats)]


PLAIN = Machine(1, ANY_MACHINE)
THREADED = Machine(2, ANY_MACHINE.rstrip() + WITH_THREADS)
RESTRICTED = Machine(2, IN_CPUSET, CPUSET)


class MapTest(CommandTest):
    def check_tables(self, launcher, *machines):
        for machine in machines:
            for options, seats, peers in rows(machine.table):
                if launcher in ("tutti", *peers):
                    with self.subTest(" ".join(options), machine=machine.env):
                        count = ("-n", len(seats)) if launcher == "open-mpi" else ()
                        ask = getattr(machine, f"by_{launcher.replace('-', '_')}")
                        found = ask(*(() if "-n" in options else count), *options)
                        self.assertEqual(found, machine.expected(seats))


for name in [name for name in os.environ if name.startswith("OMP_")]:
    del os.environ[name]
os.environ["TUTTI_RSH"] = str(ROOT / "tests/testbed/local-rsh")
