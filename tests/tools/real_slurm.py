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
            script, MPIEXEC, *WHERE, env={"TUTTI_LAUNCH_FANOUT": "1"}, check=True)
        self.assert_soon(lambda: output.exists() and "code" in output.read_text(), "no end")
        self.assertEqual(sorted(output.read_text().splitlines()), ["code 0"] + [
            f"host{rank // 2 + 1} host{rank // 2 + 1} {rank} of 6, app 0, sum 15"
            for rank in range(6)])

    def test_any_bytes_pass_through_srun(self):
        data = random.Random(1).randbytes(100000) + bytes(5000)
        done = run(*ELSEWHERE, MPIEXEC, "cat", input=data, text=False)
        self.assertEqual((done.returncode, done.stderr), (0, b""))
        self.assertTrue(done.stdout == data)

    def test_the_job_ends_on_a_failure(self):
        """Its name puts it last: Slurm may hold the node of a killed step for half a minute."""
        done = run(*ELSEWHERE, MPIEXEC, ACTOR, "1:exit=5", "hang")
        self.assert_ends(done, 5, "on host3: rank 1 exited with code 5")

    def test_a_host_outside_the_allocation(self):
        done = run(*ELSEWHERE, MPIEXEC, "--host", "host9", "true")
        self.assert_ends(done, 1, "cannot start on host host9: `srun .*srun: error")


os.environ.pop("TUTTI_RSH", None)
main_inside("with-hosts", "3", TESTBED / "with-slurm")
