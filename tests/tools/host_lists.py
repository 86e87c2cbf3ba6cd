"""Which host each rank goes to."""

import socket

from launch import mpiexec
from remote import RemoteTest, main_on_this_machine

WHERE = ("sh", "-c", "echo $TUTTI_RANK ${TEST_HOST-here}")
SLURM = {"SLURM_JOB_NODELIST": "n[08-10],gpu1", "SLURM_TASKS_PER_NODE": "2(x2),1,2"}


class HostLists(RemoteTest):
    def hosts(self, *arguments, **options):
        lines = map(str.split, self.lines_of(mpiexec(*arguments, *WHERE, **options)))
        return " ".join(host for _, host in sorted(lines, key=lambda line: int(line[0])))

    def file(self, contents):
        path = self.folder() / "hosts"
        path.write_bytes(contents)
        return path

    def test_layouts(self):
        for arguments, expected in {
            "--host a,b:3": "a b b b",
            "-H a:2,b:2 -n 3": "a a b",
            "-host a:2,b -n 5": "a a b a a",
            "-hosts a,b -n 4": "a b a b",
            "--host a,b,a": "a b a",
            "--host a --host b": "a b",
            "--host a:0,b": "b",
            "--host=a,b,a -ppn 2": "a a b b",
            "--host a:9,b -N 1 -n 3": "a b a",
            "--host a,b --map-by ppr:2:node": "a a b b",
            "--host a:3,b:1,c:2 --map-by node": "a b c a c a",
            "--host a,b -ppn 2 --map-by node:OVERSUBSCRIBE": "a b a b",
            "--host a:2,b --map-by slot": "a a b",
            "--host n[09-10]:2": "n09 n09 n10 n10",
            f"--host a,localhost,{socket.gethostname()},127.0.0.1": "a here here here",
            "-ppn 3": "here here here",
        }.items():
            with self.subTest(arguments):
                self.assertEqual(self.hosts(*arguments.split()), expected)

    def test_programs_share_the_list_unless_they_have_their_own(self):
        self.assertEqual(self.hosts("--host", "a,b:2", *WHERE, ":", "--host", "c", *WHERE, ":",
                                    "-n", 2), "a c b b")
        self.assertEqual(self.hosts(*WHERE, ":", "--host", "b"), "here b")

    def test_host_files(self):
        path = self.file(b"\xef\xbb\xbf# ours\r\na slots=2\r\n\r\n  b:1 # slow\r\na")
        for option in ("--hostfile", "-f", "-machinefile"):
            self.assertEqual(self.hosts(option, path), "a a b a")
        self.assertEqual(self.hosts("-f", path, "--map-by", "node"), "a b a a")

    def test_slurms_allocation(self):
        self.assertEqual(self.hosts(env=SLURM), "n08 n08 n09 n09 n10 gpu1 gpu1")
        self.assertEqual(self.hosts("-ppn", 1, env={**SLURM, "SLURMD_NODENAME": "n08"}),
                         "here n09 n10 gpu1")
        self.assertEqual(self.hosts("--host", "n10", env=SLURM), "n10")

    def test_what_has_been_placed_already_stays_on_its_host(self):
        task = {**SLURM, "SLURM_STEP_NUM_TASKS": "7"}
        self.assertEqual(self.hosts("-n", 2, env=task), "here here")
        self.assertEqual(self.hosts("-n", 1, env={**task, "SLURM_PTY_PORT": "1"}), "n08")
        self.assertEqual(self.hosts("-n", 1, env={**SLURM, "TUTTI_JOB": "outer"}), "here")

    def test_mistakes(self):
        for arguments, message in (
            (("--host", "-oProxyCommand=x"), '--host: "-oProxyCommand=x" is no host name'),
            (("--host", "a;b"), "is no host name"),
            (("--host", "a:x"), '"x" is no number of slots'),
            (("--host", ""), "--host names no host"),
            (("-f", "/nowhere"), "cannot read host file /nowhere: No such file"),
            (("-f", "/"), "cannot read host file /: Is a directory"),
            (("-f", "/dev/zero"), "larger than 64 MiB"),
            (("-f", self.file(b"# none\n")), "names no host"),
            (("-f", self.file(b"a\r\nb slot=2\r\n")), 'line 2: "slot=2" is not understood'),
            (("-ppn", 0), "-ppn is \"0\""),
            (("--host", "a,b", "-ppn", 1 << 20), "at most 1048576 ranks"),
            (("--map-by", "ppr:2:desk"), "must be slot, node, PART or ppr:N:PART"),
            (("--map-by", "node:PE=0"), "must be a number of CPUs"),
            (("--map-by", "node:sideways"), '"sideways", which is none of its qualifiers'),
            (("-f", self.file(b"a port=70000")), 'line 1: "70000" is no port'),
            (("-f", self.file(b"a user=-oProxyCommand")), "is no name"),
        ):
            with self.subTest(arguments):
                self.assert_ends(mpiexec(*arguments, "true"), 2, message)
        self.assert_ends(mpiexec("--host", "a", "true", env={"TUTTI_HOST_TIMEOUT": "soon"}), 2,
                         'TUTTI_HOST_TIMEOUT is "soon"')
        self.assert_ends(mpiexec("true", env={**SLURM, "SLURM_TASKS_PER_NODE": "2(x9)"}), 2,
                         "cannot use Slurm's allocation")


main_on_this_machine()
