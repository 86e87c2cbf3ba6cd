"""PBS, Torque, LSF and Grid Engine, as their documented variables and stand-ins for their commands.

The hosts are those of the test bed, so that agents can call mpiexec back."""

import os
import signal
import socket

from launch import mpiexec
from remote import ACTOR, RemoteTest, main_inside

WHERE = ("sh", "-c", 'echo $("$@") $(uname -n)', "sh", ACTOR, "init", "exchange=9", "introduce",
         "finalize")
ENTER = 'host=$1; shift; exec "$TEST_HOME/enter" "$host" env -i '
WITH_SHELL = ENTER + 'sh -c "$*"'
# PBS gives a task no input, and sends its output to the job's files.
WITHOUT_STREAMS = ENTER + '"$@" </dev/null >/dev/null 2>&1'


class BatchSystems(RemoteTest):
    def setUp(self):
        self.home, self.tools = self.folder(), self.folder()
        self.env = {"HOME": str(self.home), "PATH": f"{self.tools}:{os.environ['PATH']}"}

    def stand_in(self, name, text):
        path = self.tools / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f'#!/bin/sh\necho "$*" >>{self.tools}/calls\n{text}\n')
        path.chmod(0o755)

    def file(self, text):
        (self.tools / "nodes").write_text(text)
        return str(self.tools / "nodes")

    def in_pbs(self, text=WITHOUT_STREAMS, nodes="host2\nhost3\n"):
        self.stand_in("pbs/bin/pbs_tmrsh", text)
        self.env |= {"PBS_JOBID": "1.server", "PBS_EXEC": f"{self.tools}/pbs",
                     "PBS_NODEFILE": self.file(nodes)}
        return self.env

    def assert_runs_on(self, numbers, env, *options):
        size = len(numbers)
        self.assertEqual(self.lines_of(mpiexec(*options, *WHERE, env=env)),
                         [f"{rank} of {size}, app 0, sum {sum(range(size))} host{number}"
                          for rank, number in enumerate(numbers)])
        self.assertEqual(list(self.home.iterdir()), [])

    def calls(self):
        return sorted(line.partition(" /")[0] for line in (self.tools / "calls").open())

    def test_pbs(self):
        nodes = "host1.site\nhost1.site\nhost2\nhost2\nhost3\n"
        self.assert_runs_on("11223", self.in_pbs(nodes=nodes))
        self.assertEqual(self.calls(), ["host2", "host3"])

    def test_torque(self):
        self.stand_in("pbsdsh", f"shift; {WITHOUT_STREAMS}")
        self.assert_runs_on("23", {**self.in_pbs("false"), "PBS_VERSION": "TORQUE-6.1.3"})
        self.assertEqual(self.calls(), ["-h host2", "-h host3"])

    def test_lsf(self):
        self.stand_in("blaunch", WITH_SHELL)
        self.assert_runs_on("1223", {**self.env, "LSB_JOBID": "7", "TUTTI_LAUNCH_FANOUT": "1",
                                     "LSB_MCPU_HOSTS": "host1 1 host2 2 host3 1 "})
        self.assertEqual(self.calls(), ["host2", "host3"])

    def test_grid_engine(self):
        self.stand_in("sge/bin/lx-amd64/qrsh", f"shift 2; {WITH_SHELL}")
        hosts = self.file("host1 2 all.q@host1 UNDEFINED\nhost3 1 all.q@host3 0,0:0,1\n")
        self.assert_runs_on("113", {**self.env, "JOB_ID": "7", "PE_HOSTFILE": hosts,
                                    "SGE_ROOT": f"{self.tools}/sge", "ARC": "lx-amd64"})
        self.assertEqual(self.calls(), ["-inherit -V host3"])

    def test_a_remote_shell_comes_first(self):
        self.assert_runs_on("23", {**self.in_pbs("false"), "TUTTI_RSH": RSH})

    def test_slurms_step_drops_what_would_shape_it(self):
        self.stand_in("srun", "env | grep -E '^SLURM_(GPU|TRES|EXTERNAL)'; exit 3")
        done = mpiexec("true", env={**self.env, "SLURM_JOB_NODELIST": "host[1-3]",
                                    "SLURM_TASKS_PER_NODE": "2(x3)", "SLURM_GPUS_PER_TASK": "1",
                                    "SLURM_GPU_BIND": "single:1",
                                    "SLURM_TRES_PER_TASK": "gres/gpu=1"})
        self.assert_ends(done, 1, "--nodes 3 --ntasks 3 --nodelist host1,host2,host3 .* exited "
                                  "with code 3; it said: SLURM_EXTERNAL_LAUNCHER=1$")
        self.assertEqual(len(self.calls()), 1)

    def test_bad_allocations(self):
        for env, message in (
            ({"PBS_JOBID": "1", "PBS_NODEFILE": "/nowhere"}, "cannot read PBS_NODEFILE /nowhere"),
            ({"PBS_JOBID": "1", "PBS_NODEFILE": "/dev/null"}, "PBS_NODEFILE names no host"),
            ({"LSB_JOBID": "1", "LSB_MCPU_HOSTS": "host1 2 host2"}, "cannot use LSF's allocation"),
            ({"JOB_ID": "1", "PE_HOSTFILE": self.file("host1 x")}, "Grid Engine's .*line 1"),
        ):
            self.assert_ends(mpiexec("true", env=env), 2, message)

    def test_a_command_that_fails(self):
        done = mpiexec("true", env=self.in_pbs("echo no such task manager; exit 255"))
        self.assert_ends(done, 1, "cannot start on host host.: `pbs_tmrsh .*no such task manager")
        self.assertEqual(list(self.home.iterdir()), [])

    def test_only_the_invited_are_answered(self):
        os.mkfifo(gate := self.tools / "gate")
        env = self.in_pbs(f"cat {gate}; {WITHOUT_STREAMS}", "host2\n")
        job = self.start("cat", env={**os.environ, **env, "MPIEXEC_PORT_RANGE": "50000:50001"})
        with gate.open("w"):
            invitation, = self.home.iterdir()
            self.assertEqual(invitation.stat().st_mode & 0o777, 0o600)
            self.assertNotIn(invitation.read_text().split()[2], (self.tools / "calls").read_text())
            with socket.create_connection(("127.0.0.1", 50000)) as call:
                call.sendall(b"0" * 32 + b"\0host2".ljust(257, b"\0"))
                self.assertEqual(call.recv(100), b"")
        job.stdin.write("running\n")
        job.stdin.flush()
        self.assertEqual(job.stdout.readline(), "running\n")
        self.assertRaises(ConnectionRefusedError, socket.create_connection, ("127.0.0.1", 50000))
        self.assertEqual((job.communicate(), job.returncode), (("", ""), 0))

    def test_ranks_end_with_mpiexec(self):
        job, pids = self.start_hanging(ranks=2, env=self.in_pbs())
        job.send_signal(signal.SIGKILL)
        self.assert_all_end(pids)


RSH = os.environ.pop("TUTTI_RSH", None)
main_inside("with-hosts", "3")
