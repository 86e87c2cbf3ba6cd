"""Programs that are built with MPICH's own compilers, and linked against it, run on Tutti."""

import csv
import re
import unittest
from pathlib import Path

from building import HERE, IS_SANITIZED, WORK, ForeignLibrary, build, symbols
from launch import MAY_LEAK, PREFIX, ROOT, CommandTest, mpiexec, run

TUTTI = PREFIX / "bin/tutti"
LIBRARY = PREFIX / "lib/libmpi.so.12"
MODULE = str(PREFIX / "lib/libtutti_redirect.so")
HEADER = re.search(r"-I(\S+)", run("mpicc.mpich", "-show").stdout)[1]


def stand_in(name):
    """An impostor with the symbols that hello.c needs."""
    calls = sorted(symbols(HELLO, "-u"))
    return build("cc", name, "-shared", "-fPIC", f"-Wl,-soname,{name}",
                 text="".join(f"int {call}() {{ return 99; }}\n" for call in calls))


def hello_for(name, header=HEADER):
    """DT_RPATH, as in conda-forge's binaries, comes before LD_LIBRARY_PATH."""
    return build("cc", f"hello_{name}", HERE / "hello.c", f"-I{header}", stand_in(name),
                 f"-Wl,--disable-new-dtags,-rpath,{WORK.name}")


HELLO = build("mpicc.mpich", "hello", HERE / "hello.c")


class Library(ForeignLibrary, CommandTest):
    title, library, hello, unsupported = "MPICH", LIBRARY, HELLO, "bindings/mpich/unsupported.c"

    def test_constants_are_those_of_mpichs_header(self):
        with open(ROOT / "spec/foreign/mpich.tsv") as file:
            table = {row["name"]: row["value"] for row in csv.DictReader(file, delimiter="\t")}
        header = Path(HEADER, "mpi.h").read_text() + Path(HEADER, "mpio.h").read_text()
        known = set(re.findall(r"#\s*define\s+(\w+)", header) + re.findall(r"(\w+)\s*=", header))
        known &= table.keys() - {"MPI_INTEGER16"}  # null in Debian's build
        self.assertGreater(len(known), 250)
        lines = "".join(f'if ((int)(long){n} != (int){table[n]}) puts("{n}");\n' for n in known)
        source = f"#include <mpi.h>\n#include <stdio.h>\nint main() {{\n{lines}}}"
        self.assertEqual(self.lines_of(run(build("cc", "values", f"-I{HEADER}", text=source))), [])

    def test_it_has_every_procedure_of_the_standard_abi(self):
        standard = symbols(PREFIX / "lib/libmpi_abi.so.1", "--defined-only")
        self.assertLess(standard, symbols(LIBRARY, "--defined-only"))


class Languages(CommandTest):
    def check(self, program, stem, line):
        # MPICH's libraries keep some of what they allocate.
        environment = {"LD_BIND_NOW": "1", **MAY_LEAK}
        self.assertIn(stem, run("ldd", program).stdout)
        self.assertEqual(self.lines_of(mpiexec("-n", 2, program, env=environment)), [line] * 2)

    def test_fortran(self):
        self.check(build("mpif90.mpich", "fortran", HERE / "fortran.f90"), "fort.so", "Tutti 24")

    def test_cxx(self):
        self.check(build("mpicxx.mpich", "classes", HERE / "classes.cpp"), "cxx.so", "Tutti 42")


class Redirection(CommandTest):
    def test_mpiexec_needs_no_flag(self):
        self.assertEqual(self.lines_of(mpiexec("-n", 3, HELLO)), ["Tutti 9"] * 3)

    def test_each_library_name(self):
        programs = [hello_for("libmpi.so.12"), hello_for("libmpi.so.0"),
                    hello_for("libmpi_abi.so.1", PREFIX / "include")]
        job = [word for program in programs for word in (":", "-n", 1, program)][1:]
        self.assertEqual(self.lines_of(mpiexec(*job)), ["Tutti 9"] * 3)

    def test_dlopen_by_path(self):
        program = build("cc", "opener", text="""#include <dlfcn.h>
            int main(int argc, char **argv) {
                return !dlsym(dlopen(argv[1], RTLD_NOW), "MPI_Abi_get_version"); }""")
        self.assertEqual(self.lines_of(run(TUTTI, "run", program, stand_in("libmpi.so"))), [])

    def test_turning_it_off(self):
        self.assertEqual(self.lines_of(mpiexec("-n", 1, HELLO, "only")), ["Tutti"])
        done = mpiexec("-n", 1, PREFIX / "bin/mpiexec", "--no-redirect", "-n", 1, HELLO, "only")
        self.assertEqual(self.lines_of(done), ["MPICH"])
        done = run(TUTTI, "run", HELLO, "only", env={"TUTTI_REDIRECT": "off"})
        self.assertEqual(self.lines_of(done), ["MPICH"])

    def test_other_audit_modules_stay(self):
        other = str(build("cc", "other.so", "-shared", "-fno-sanitize=all",
                          text="unsigned la_version(unsigned version) { return version; }"))
        done = mpiexec("-n", 1, TUTTI, "run", "printenv", "LD_AUDIT", env={"LD_AUDIT": other})
        self.assertEqual(self.lines_of(done), [f"{other}:{MODULE}"])

    def test_tuttis_own_programs_are_left_alone(self):
        program = build(PREFIX / "bin/mpicc", "own", text="""#include <mpi.h>
            #include <stdlib.h>
            int main() { return MPI_Wtick() <= 0 || getenv("LD_AUDIT"); }""")
        self.assertEqual(self.lines_of(mpiexec("-n", 1, program)), [])

    def test_a_library_with_static_thread_local_storage(self):
        """It has as much as jemalloc."""
        library = build("cc", "storage.so", "-shared", "-fPIC", "-ftls-model=initial-exec",
                        text="__thread char room[2700]; char *mine() { return room; }")
        program = build("mpicc.mpich", "roomy", HERE / "hello.c", "-Wl,--no-as-needed", library)
        self.assertEqual(self.lines_of(mpiexec("-n", 1, program)), ["Tutti 1"])

    @unittest.skipIf(IS_SANITIZED, "the library has its own checker")
    def test_sanitizers_and_valgrind(self):
        for kind in ("address", "leak", "thread"):
            with self.subTest(kind):
                program = build("mpicc.mpich", kind, HERE / "hello.c", f"-fsanitize={kind}")
                done = mpiexec("-n", 1, "setarch", "-R", program)  # as some kernels need
                self.assertEqual(self.lines_of(done), ["Tutti 1"])
        done = mpiexec("-n", 1, "valgrind", "-q", HELLO, "only")
        self.assertEqual(self.lines_of(done), ["Tutti"])

    def test_an_old_open_mpi_is_refused(self):
        done = mpiexec("-n", 1, hello_for("libmpi.so.20"))
        self.assertIn("built for a kind of Open MPI that Tutti cannot run", done.stderr)
        self.assertEqual((done.returncode, done.stdout), (127, ""))

    def test_tutti_run(self):
        self.assertEqual(self.lines_of(run(TUTTI, "run", HELLO)), ["Tutti 1"])
        self.assertEqual(self.lines_of(run(TUTTI, "run", "--", HELLO, "--help")), ["Tutti"])
        self.assertIn("Usage: tutti run", run(TUTTI, "run", "--help").stdout)
        self.assert_ends(run(TUTTI, "run"), 2, "no program given")
        self.assert_ends(run(TUTTI, "run", "--bad", HELLO), 2, "--bad is not an option")
        self.assert_ends(run(TUTTI, "run", "./missing"), 127, "cannot run ./missing")


with WORK:
    unittest.main()
