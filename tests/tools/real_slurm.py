"""mpiexec inside an allocation of a real Slurm, on three hosts."""

import os
import random

from launch import MPIEXEC, run
from remote import ACTOR, TESTBED, RemoteTest, main_inside

WHERE = ("sh", "-c", 'echo $(uname -n) $SLURMD_NODENAME $("$@")', "sh", ACTOR, "init", "introduce",
         "finalize")
ELSEWHERE = ("salloc", "--quiet", "--nodelist=host[2-3]")


class RealSlurm(RemoteTest):
    def test_a_batch_script_uses_its_nodes_and_tasks(self):
        output = self.folder() / "output"
        script = self.script('"$@"; echo code $?')
        run("sbatch", "--nodes=3", "--ntasks-per-node=2", "--cpus-per-task=2", "--output", output,
            script, MPIEXEC, *WHERE, check=True)
        self.assert_soon(lambda: output.exists() and "code" in output.read_text(), "no end")
        self.assertEqual(sorted(output.read_text().splitlines()), ["code 0"] + [
            f"host{rank // 2 + 1} host{rank // 2 + 1} {rank} of 6, app 0, sum 15"
            for rank in range(6)])

    def test_all_agents_are_one_step(self):
        """That includes mpiexec's own host, whose ranks must share the step's network."""
        show = ("sh", "-c", "echo $(uname -n) $SLURM_STEP_ID $SLURM_STEP_NODELIST "
                            "${SLURM_EXTERNAL_LAUNCHER-unset}; squeue --steps -h -o %j")
        done = run("salloc", "--quiet", "--nodelist=host[1-2]", MPIEXEC, *show)
        self.assertEqual(self.lines_of(done), ["host1 0 host[1-2] unset", "host2 0 host[1-2] unset",
                                               "tutti-agent", "tutti-agent"])

    def test_any_bytes_pass_through_srun(self):
        data = random.Random(1).randbytes(100000) + bytes(5000)
        done = run(*ELSEWHERE, MPIEXEC, "cat", input=data, text=False)
        self.assertEqual((done.returncode, done.stderr), (0, b""))
        self.assertTrue(done.stdout == data)

    def test_the_job_ends_on_a_failure(self):
        done = run(*ELSEWHERE, MPIEXEC, ACTOR, "1:exit=5", "hang")
        self.assert_ends(done, 5, "on host3: rank 1 exited with code 5")
        self.assert_soon(lambda: not run("squeue", "-h").stdout, "Slurm still holds the nodes")

    def test_a_failure_while_the_step_starts(self):
        """A step whose srun is killed now would hold its nodes for over half a minute."""
        done = run(*ELSEWHERE, MPIEXEC, "-H", "localhost", "false", ":", "-H", "host2,host3",
                   "-n", 2, ACTOR, "hang")
        self.assert_ends(done, 1, "rank 0 exited with code 1")
        self.assert_soon(lambda: not run("squeue", "-h").stdout, "Slurm still holds the nodes")

    def test_a_killed_agent(self):
        script = 'test $TUTTI_RANK = 0 || kill -9 $PPID; "$0" hang'
        done = run(*ELSEWHERE, MPIEXEC, "sh", "-c", script, ACTOR)
        self.assert_ends(done, 1, "lost host host3: `srun ")

    def test_a_host_outside_the_allocation(self):
        done = run(*ELSEWHERE, MPIEXEC, "--host", "host9", "true")
        self.assert_ends(done, 1, "cannot start on host host9: `srun .*srun: error")


os.environ.pop("TUTTI_RSH", None)
main_inside("with-hosts", "3", TESTBED / "with-slurm")
