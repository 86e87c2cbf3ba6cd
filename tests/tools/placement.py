"""Where ranks may run, and how many there are by default."""

import os
import sys
import unittest

from launch import MPIEXEC, CommandTest, mpiexec

ACTOR = os.environ["TEST_ACTOR"]
CPUS = sorted(os.sched_getaffinity(0))[:2]
MASK = "import os; print(os.environ['TUTTI_RANK'], *sorted(os.sched_getaffinity({})), flush=True)"
SHOW_MASK = (sys.executable, "-Sc", MASK.format(0))
CPU_LIST = ",".join(map(str, CPUS))
TWO_PACKAGES = {"HWLOC_SYNTHETIC": f"package:2 [numa] l3:1 core:1 pu:1(indexes={CPU_LIST})"}


@unittest.skipIf(len(CPUS) < 2, "needs two CPUs")
class Placement(CommandTest):
    def setUp(self):
        os.sched_setaffinity(0, CPUS)

    def masks(self, done):
        return [[int(cpu) for cpu in line.split()[1:]] for line in self.lines_of(done)]

    def test_the_default_leaves_a_rank_its_whole_mask(self):
        show = f"system=exec '{sys.executable}' -Sc \"{MASK.format('os.getppid()')}\""
        for options in (("-n", 1), ("-n", 2, "--bind-to", "none")):
            done = mpiexec(*options, ACTOR, "init", show, "finalize")
            self.assertEqual(self.masks(done), [CPUS] * options[1])

    def test_binding_keeps_neighbours_together(self):
        for level in ("hwthread", "core", "l3cache", "numa", "socket", "package"):
            done = mpiexec("-n", 4, "--bind-to", level, *SHOW_MASK, env=TWO_PACKAGES)
            self.assertEqual(self.masks(done), [CPUS[:1]] * 2 + [CPUS[1:]] * 2)

    def test_binding_on_the_real_machine(self):
        done = mpiexec("-n", 2, "--bind-to", "hwthread", *SHOW_MASK)
        self.assertEqual(sorted(self.masks(done)), [CPUS[:1], CPUS[1:]])

    def test_binding_to_a_part_that_the_machine_lacks(self):
        done = mpiexec("--bind-to", "l3cache", "true", env={"HWLOC_SYNTHETIC": "core:2 pu:1"})
        self.assert_ends(done, 1, "no such part")

    def test_two_jobs_take_different_cpus(self):
        """The second job runs inside the first. Their own network namespace hides other jobs."""
        script = 'unshare --net "$@"'
        job = (MPIEXEC, "-n", 1, "--bind-to", "hwthread")
        widen = ("taskset", "-c", CPU_LIST)
        show_then = ("sh", "-c", f"'{sys.executable}' -Sc \"{SHOW_MASK[2]}\"; \"$@\"", "sh")
        done = self.with_own_mounts(script, *job, *show_then, *widen, *job, *SHOW_MASK)
        self.assertEqual(sorted(self.masks(done)), [CPUS[:1], CPUS[1:]])

    def with_two_cores(self, script, *arguments, **options):
        """Hides the machine's hardware threads, caches, NUMA nodes and quotas."""
        hide = "mount -t tmpfs x /sys/devices/system; mount -t tmpfs x /sys/fs/cgroup; cd /sys"
        return self.with_own_mounts(f'{hide}; {script}; "$@"', MPIEXEC, *arguments, **options)

    def test_a_job_that_fills_several_domains_is_bound_to_them(self):
        script = f"""for node in $(seq 0 15); do mkdir -p devices/system/node/node$node
                     echo {CPUS[0]} >devices/system/node/node$node/cpulist; done"""
        for ranks, masks in {1: [CPUS], 2: [CPUS[:1], CPUS[1:]]}.items():
            done = self.with_two_cores(script, "-n", ranks, *SHOW_MASK, env=TWO_PACKAGES)
            self.assertEqual(self.masks(done), masks)

    def test_threaded_ranks_get_cores_of_their_own(self):
        for variable in ("OMP_NUM_THREADS=1", "OMP_PLACES=cores", "OMP_PROC_BIND=true"):
            done = self.with_two_cores("true", "-n", 2, "-x", variable, *SHOW_MASK)
            self.assertEqual(self.masks(done), [CPUS[:1], CPUS[1:]])
        done = self.with_two_cores("true", "-n", 3, "-x", "OMP_NUM_THREADS=1", *SHOW_MASK)
        self.assertEqual(self.masks(done), [CPUS] * 3)

    def test_the_kernels_memory_domains_order_the_ranks(self):
        script = f"""cd devices/system; mkdir -p node/node0 node/node2; echo 0,2 >node/has_cpu
                     echo {CPUS[1]} >node/node0/cpulist; echo {CPUS[0]} >node/node2/cpulist"""
        done = self.with_two_cores(script, "-n", 2, "-x", "OMP_NUM_THREADS=1", *SHOW_MASK)
        self.assertEqual(self.masks(done), [CPUS[1:], CPUS[:1]])

    def test_ranks_run_where_they_are_reported_to(self):
        ranks = self.folder() / "ranks"
        ranks.write_text("rank 0=far slot=1:0\nrank 1=localhost slot=0-1\nrank 2=far slot=0\n")
        done = mpiexec("--report-bindings", "-rf", ranks, *SHOW_MASK,
                       env={**TWO_PACKAGES, "TUTTI_RSH": f"'{self.rsh_with(TWO_PACKAGES)}'"})
        self.assertEqual(sorted(done.stdout.splitlines()),
                         [f"0 {CPUS[1]}", f"1 {CPUS[0]} {CPUS[1]}", f"2 {CPUS[0]}"])
        self.assertRegex("\n".join(sorted(done.stderr.splitlines())),
                         rf"\Arank 0 on far: \[\.]\[#] bound to CPU {CPUS[1]}\n"
                         rf"rank 1 on \S+: \[#]\[#] bound to CPUs {CPUS[0]}[-,]{CPUS[1]}\n"
                         rf"rank 2 on far: \[#]\[\.] bound to CPU {CPUS[0]}\Z")

    def rsh_with(self, machine):
        path = self.folder() / "rsh"
        shape = machine["HWLOC_SYNTHETIC"]
        path.write_text(f"#!/bin/sh\nHWLOC_SYNTHETIC='{shape}' exec sh -c \"$2\"")
        path.chmod(0o755)
        return path

    def test_a_pattern_on_a_host_of_another_shape(self):
        rsh = self.rsh_with({"HWLOC_SYNTHETIC": f"package:1 core:2 pu:1(indexes={CPU_LIST})"})
        done = mpiexec("-H", "far", "--map-by", "ppr:1:socket", "true",
                       env={**TWO_PACKAGES, "TUTTI_RSH": f"'{rsh}'"})
        self.assert_ends(done, 1, "on far: .* the 2 packages of mpiexec's host, but this one has 1")

    def test_default_rank_count(self):
        siblings = f"devices/system/cpu/cpu{CPUS[0]}/topology"
        quota = """cd fs/cgroup; echo {0} 1000 >cpu.max; mkdir cpu
                   echo {0} >cpu/cpu.cfs_quota_us; echo 1000 >cpu/cpu.cfs_period_us"""
        for script, count in {
            "true": 2,
            f"mkdir -p {siblings}; echo {CPUS[0]}-{CPUS[1]} >{siblings}/thread_siblings_list": 1,
            quota.format(500): 1,
            quota.format(1500): 1,
            quota.format(8000): 2,
        }.items():
            self.assertEqual(self.lines_of(self.with_two_cores(script, "echo")), [""] * count)


for name in [name for name in os.environ if name.startswith("OMP_")]:
    del os.environ[name]
unittest.main()
