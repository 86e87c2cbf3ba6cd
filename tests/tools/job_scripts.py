"""What scripts that were written for other launchers ask of mpiexec."""

import datetime
import socket

from launch import mpiexec
from remote import ACTOR, LOCAL_RSH, RemoteTest, main_on_this_machine

BOTH = ("sh", "-c", "echo out$TUTTI_RANK; echo err$TUTTI_RANK >&2")


def show(*names):
    return ("sh", "-c", "echo " + " ".join(f"${{{name}-unset}}" for name in names))


class Variables(RemoteTest):
    def test_a_rank_knows_its_place(self):
        for names in (
            ("TUTTI_RANK", "TUTTI_SIZE", "TUTTI_LOCAL_RANK", "TUTTI_LOCAL_SIZE"),
            ("PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"),
            [f"OMPI_COMM_WORLD_{name}" for name in ("RANK", "SIZE", "LOCAL_RANK", "LOCAL_SIZE")],
        ):
            done = mpiexec("-H", "a,localhost,a", "-n", 2, *show(*names), ":", *show(*names),
                           env=dict.fromkeys(names, "77"))
            self.assertEqual(self.lines_of(done), ["0 3 0 2", "1 3 0 1", "2 3 1 2"])

    def test_what_a_rank_runs_takes_them_for_no_other_launchers(self):
        child = f"system=env -u TUTTI_JOB '{ACTOR}' init introduce finalize"
        self.assertEqual(self.lines_of(mpiexec("-n", 2, ACTOR, "init", child, "finalize")),
                         ["0 of 1, app 0, sum 0"] * 2)

    def test_lists_of_variables(self):
        done = mpiexec("-H", "a", "-genvlist", "DISPLAY,HOST", *show("DISPLAY", "HOST", "SSH_X"),
                       env={"DISPLAY": ":1", "HOST": "h", "SSH_X": "x"})
        self.assertEqual(self.lines_of(done), [":1 h unset"])

    def test_universe_size(self):
        for value, size in {"9": 9, "SYSTEM": 5, "infinite": 2**31 - 1}.items():
            done = mpiexec("-H", "localhost:5", "-n", 1, "-usize", value, ACTOR, "init", "universe",
                           "finalize")
            self.assertEqual(self.lines_of(done), [str(size)])


class OtherOptions(RemoteTest):
    def test_parameters_take_effect_or_get_one_note(self):
        options = ("--mca btl self,sm --mca btl_tcp_if_include ib0,ib1 --prefix /opt -gmca "
                   "mtl_ofi_provider_include verbs --mca btl_tcp_if_include 10.0.0.0/8").split()
        done = mpiexec("-n", 2, *options, *show("TUTTI_INTERFACE", "TUTTI_PROVIDER"))
        self.assert_ends(done, 0, "note: .*: --mca btl, --prefix /opt, --mca btl_tcp_if_include")
        self.assertEqual(done.stdout, "ib0 verbs\n" * 2)
        done = mpiexec("-n", 1, "-q", "--mca", "pml", "ob1", "-iface", "eth7",
                       *show("TUTTI_INTERFACE"))
        self.assertEqual(self.lines_of(done), ["eth7"])

    def test_the_remote_shell(self):
        for options in (("--mca", "plm_rsh_agent"), ("-launcher", "ssh", "-launcher-exec")):
            done = mpiexec(*options, LOCAL_RSH, "-H", "a", *show("TEST_HOST"),
                           env={"TUTTI_RSH": "false"})
            self.assertEqual(self.lines_of(done), ["a"])

    def test_the_nearest_option(self):
        for typed, meant in {"--map_by": "--map-by", "-configfiles": "-configfile",
                             "--report-binding": "--report-bindings"}.items():
            self.assert_ends(mpiexec(typed, "true"), 2, f"{typed} is not .*did you mean {meant}\\?")

    def test_path_comes_first(self):
        folder = self.folder()
        (folder / "false").symlink_to("/bin/echo")
        done = mpiexec("-path", f"/nowhere:{folder}", "-H", "a", "false", "found")
        self.assertEqual(self.lines_of(done), ["found"])

    def test_nolocal(self):
        done = mpiexec("-H", "localhost,a,b", "--nolocal", *show("TEST_HOST"))
        self.assertEqual(self.lines_of(done), ["a", "b"])

    def test_keys_of_a_host_file(self):
        folder = self.folder()
        rsh = self.script(f'echo "$@" | sed "s, /.*,," >>{folder}/calls\n'
                          f'test "$1" != -p || shift 2\nexec "{LOCAL_RSH}" "$@"')
        (folder / "hosts").write_text("a ifhn=127.0.0.1\nb user=me port = 2222 ifhn=lo\nc\n")
        done = mpiexec("-f", folder / "hosts", *show("TEST_HOST", "TUTTI_INTERFACE"), env={
            "TUTTI_RSH": rsh, "TUTTI_INTERFACE": "other", "TUTTI_LAUNCH_FANOUT": "1"})
        self.assertEqual(self.lines_of(done), ["a lo", "c other", "me@b lo"])
        self.assertEqual((folder / "calls").read_text(), "a\n-p 2222 me@b\nc\n")
        (folder / "hosts").write_text("a ifhn=127.9.9.9\n")
        self.assert_ends(mpiexec("-f", folder / "hosts", "true"), 2, "on a: ifhn=127.9.9.9 is no")


class ProgramFiles(RemoteTest):
    def run_file(self, text, *options, option="-configfile"):
        path = self.folder() / "programs"
        path.write_bytes(text.encode())
        return mpiexec(option, path, *options)

    def test_as_people_type_them(self):
        say = "sh -c 'echo $TUTTI_RANK $A $B \"$0\"'"
        clean = f"-genv A all\n-n 2 {say} ocean\n-env B own {say} 'a  b'\n"
        typed = (f"\ufeff# two\r\n\r\n  -genv\tA all  \r\n-n 2 \\ \r\n\t{say}  ocean # note\r\n"
                 f'-env B "own"  {say} a\\ \\ b')
        for text in (clean, typed):
            for option in ("-configfile", "--app"):
                done = self.run_file(text, "-env", "B", "base", option=option)
                self.assertEqual(self.lines_of(done),
                                 ["0 all base ocean", "1 all base ocean", "2 all own a  b"])

    def test_they_make_one_job(self):
        line = f"'{ACTOR}' init introduce finalize"
        self.assertEqual(self.lines_of(self.run_file(f"-host a {line}\n-host b {line} : {line}\n")),
                         [f"{rank} of 3, app {rank}, sum 3" for rank in range(3)])

    def test_mistakes(self):
        for text, options, message in (
            ("true\necho 'a\n", (), "line 2: a quote is not closed"),
            ("# none\n-n 2\n", (), "names no program"),
            ("-n\ntrue\n", (), "-n needs a value"),
            ("--app other\n", (), "names another"),
            ("true\n", ("false",), '"false" has no place'),
            ("tr\0ue\n", (), "not plain text"),
        ):
            with self.subTest(text):
                self.assert_ends(self.run_file(text, *options), 2, message)
        self.assert_ends(mpiexec("--app", "/dev/zero"), 2, "larger than 64 MiB")


class Streams(RemoteTest):
    def files_in(self, folder):
        return {str(path.relative_to(folder)): sorted(path.read_text().split())
                for path in folder.rglob("*") if path.is_file()}

    def test_who_reads(self):
        read = ("sh", "-c", "echo $TUTTI_RANK $(cat)")
        for reader, lines in {"1": ["0", "1 in", "2"], "2": ["0", "1", "2 in"],
                              "none": ["0", "1", "2"]}.items():
            done = mpiexec("-H", "localhost:2,a", "--stdin", reader, *read, input="in")
            self.assertEqual(self.lines_of(done), lines)
        self.assert_ends(mpiexec("-n", 2, "--stdin", 2, "true"), 2, "last rank is 1")

    def test_patterns(self):
        folder = self.folder()
        done = mpiexec("-H", "a:2,localhost", "-outfile-pattern", folder / "new/%h.%p",
                       "-errfile-pattern", folder / "%r%%", *BOTH)
        self.assertEqual(self.lines_of(done), [])
        self.assertEqual(self.files_in(folder), {
            "new/a.0": ["out0", "out1"], "new/localhost.1": ["out2"],
            "0%": ["err0"], "1%": ["err1"], "2%": ["err2"]})

    def test_a_file_for_each_rank(self):
        folder = self.folder()
        done = mpiexec("-n", 11, "--output-filename", folder / "%r", *BOTH)
        self.assertEqual((len(done.stdout.split()), len(done.stderr.split())), (11, 11))
        self.assertEqual(self.files_in(folder),
                         {f"%r.{rank:02}": [f"err{rank}", f"out{rank}"] for rank in range(11)})

    def test_a_folder_for_each_rank(self):
        folder = self.folder()
        done = mpiexec("-n", 1, "--output", f"dir={folder}:nocopy", *BOTH)
        self.assertEqual(self.lines_of(done), [])
        self.assertEqual(self.files_in(folder),
                         {"1/rank.0/stdout": ["out0"], "1/rank.0/stderr": ["err0"]})

    def test_files_that_cannot_be_written(self):
        self.assert_ends(mpiexec("-outfile-pattern", "/dev/null/x", "true"), 2, "cannot write")
        self.assert_ends(mpiexec("-outfile-pattern", "/dev/full", "echo"), 1,
                         "/dev/full was lost")
        self.assert_ends(mpiexec("-outfile-pattern", "%x", "true"), 2, "a pattern with only")

    def test_starts_of_lines(self):
        done = mpiexec("-n", 1, "-prepend-pattern", "%h/%r> ", "--merge-stderr-to-stdout", *BOTH)
        self.assertEqual(self.lines_of(done),
                         [f"{socket.gethostname()}/0> {word}" for word in ("err0", "out0")])
        before = datetime.datetime.now().replace(microsecond=0)
        stamp, tag, word = mpiexec("-n", 1, "--timestamp-output", "-l", "echo", "hi").stdout.split()
        self.assertEqual((tag, word), ("[0]", "hi"))
        shown = datetime.datetime.fromisoformat(stamp[1:-1])
        self.assertTrue(before <= shown <= datetime.datetime.now())


main_on_this_machine()
