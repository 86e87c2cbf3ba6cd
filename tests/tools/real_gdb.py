"""What a parallel debugger reads through the MPIR interface, with gdb in its place."""

import re
import shutil
import unittest

from launch import MAY_LEAK, MPIEXEC, run
from remote import ACTOR, RemoteTest, main_on_this_machine

HOSTS = ("-H", "a,localhost")
ENTRY = ('printf "entry %s %s %d\\n", MPIR_proctable[{0}].host_name, '
         "MPIR_proctable[{0}].executable_name, MPIR_proctable[{0}].pid")
TABLE = ('printf "state %d, size %d\\n", MPIR_debug_state, MPIR_proctable_size',
         ENTRY.format(0), ENTRY.format(1))


def gdb(commands, *arguments):
    steps = [word for command in commands for word in ("-ex", command)]
    return run("gdb", "-nx", "-batch", *steps, *arguments, env=MAY_LEAK).stdout


@unittest.skipUnless(shutil.which("gdb"), "gdb is not installed")
class Debuggers(RemoteTest):
    def assert_table(self, said, program, pids):
        self.assertIn("state 1, size 2\n", said)
        self.assertEqual(re.findall(r"entry (.*)", said),
                         [f"{host} {program} {pid}" for host, pid in zip(("a", "localhost"), pids)])

    def test_attaching_to_a_running_job(self):
        """The table has the processes that use MPI, not their wrappers."""
        job = self.start(*HOSTS, "-l", "sh", "-c", '"$0" init barrier pid hang; true', ACTOR)
        pids = [line.split()[1] for line in sorted(job.stdout.readline() for _ in range(2))]
        self.assert_table(gdb(TABLE, "-p", job.pid), "sh", pids)

    def test_starting_a_job(self):
        """Ranks stay in MPI_Init until mpiexec goes on from its breakpoint."""
        mark = self.folder() / "mark"
        commands = ("break main", "run", "set MPIR_being_debugged = 1", "break MPIR_Breakpoint",
                    "continue", *TABLE, f"shell sleep 0.3; test -e {mark} || echo held", "continue")
        said = gdb(commands, "--args", MPIEXEC, *HOSTS, "-l", ACTOR, "init", f"system=touch {mark}",
                   "pid", "finalize")
        pids = [pid for _, pid in sorted(re.findall(r"\[(\d)] (\d+)\n", said))]
        self.assertEqual(len(pids), 2)
        self.assert_table(said, ACTOR, pids)
        self.assertRegex(said, r"(?s)held\n.*exited normally")


main_on_this_machine()
