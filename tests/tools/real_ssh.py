"""Jobs on hosts with their own names and network interfaces, reached through a real sshd."""

import os
import shutil
from pathlib import Path

from launch import MPIEXEC, PATIENCE, mpiexec, run
from remote import ACTOR, RemoteTest, main_inside, parent_of


class RealSsh(RemoteTest):
    def test_a_host_files_user_and_port(self):
        hosts = self.folder() / "hosts"
        hosts.write_text("host2 user=csh port=22\n")
        done = mpiexec("-f", hosts, "sh", "-c", "echo ${SSH_CONNECTION##* }")
        self.assertEqual(self.lines_of(done), ["22"])
        hosts.write_text("host2 port=23\n")
        self.assert_ends(mpiexec("-f", hosts, "true"), 1, "port 23: Connection refused")
        hosts.write_text("host2 user=locked\n")
        self.assert_ends(mpiexec("-f", hosts, "true"), 1, "locked@host2: Permission denied")

    def test_an_mpi_job_through_a_chain_of_logins(self):
        done = mpiexec("--host", "host1,host2:2,host3", "sh", "-c", 'echo $(uname -n) $("$@")',
                       "sh", ACTOR, "init", "introduce", "exchange=100000", "finalize",
                       env={"TUTTI_LAUNCH_FANOUT": "1"})
        self.assertEqual(self.lines_of(done), [f"host{host} {rank} of 4, app 0, sum 6"
                                               for rank, host in enumerate((1, 2, 2, 3))])

    def test_noisy_login_shells_and_an_awkward_prefix(self):
        for name in (".bashrc", ".cshrc"):
            script = Path(os.environ["TEST_HOME"]) / name
            script.write_text("echo Welcome\necho -n to the cluster\n")
            self.addCleanup(script.unlink)
        copy = shutil.copy(MPIEXEC, self.folder() / "it's my $mpiexec (new!)")
        done = run(copy, "--host", "csh@host2,host3", "sh", "-c", 'echo $(uname -n) "$0" $(cat)',
                   "$a !1 'b'", input="typed")
        self.assertEqual(self.lines_of(done), ["host2 $a !1 'b' typed", "host3 $a !1 'b'"])

    def test_no_password_is_asked_for(self):
        for rsh in ("", "ssh"):
            self.assert_ends(mpiexec("--host", "locked@host2", "true", env={"TUTTI_RSH": rsh}), 1,
                             "cannot start on host locked@host2: `ssh .*Permission denied")

    def test_the_launcher_listens_on_no_port(self):
        self.start_hanging("--host", "host1,host2", ranks=2)
        for host in ("host1", "host2"):
            sockets = run("ip", "netns", "exec", host, "ss", "-Hlptu").stdout.splitlines()
            self.assertEqual({line.split('"')[1] for line in sockets}, {"sshd"})

    def test_a_cut_link_ends_the_job_on_both_sides(self):
        job, ranks = self.start_hanging("--host", "host1,host2,host3", ranks=3)
        agents = [parent_of(rank) for rank in ranks]
        port = ("ip", "-n", "switch", "link", "set", "host3")
        run(*port, "nomaster", check=True)
        self.addCleanup(run, *port, "master", "switch")
        self.assertRegex(job.communicate(timeout=PATIENCE)[1],
                         r"\Ampiexec: lost host host3: `ssh .* has been silent for 10 s")
        self.assertEqual(job.returncode, 1)
        self.assert_all_end(ranks + agents)


main_inside("with-hosts", "--ssh", "3")
