"""Programs that are built with Open MPI's own headers, and linked against it, run on Tutti.

TEST_OPEN_MPI names a prefix of Open MPI. The default is Debian's, from scripts/unpack-open-mpi.
"""

import csv
import os
import re
import unittest
from pathlib import Path

from building import HERE, WORK, ForeignLibrary, build
from fortran_loading import LINKS, Loading
from launch import MAY_LEAK, PREFIX, ROOT, CommandTest, mpiexec, run

OPEN_MPI = Path(os.environ.get("TEST_OPEN_MPI", Path.home() / ".cache/tutti-open-mpi"))
MPICC, MPICXX, MPIFORT = (OPEN_MPI / "bin" / name for name in ("mpicc", "mpicxx", "mpifort"))
os.environ.update(OMPI_CC="cc", OMPI_FC="gfortran")
LIBRARY = PREFIX / "lib/open_mpi/libmpi.so.40"
HELLO = build(MPICC, "hello", HERE / "hello.c")
THEIR_LIBRARY = Path(re.search(r"libmpi.so.40 => (\S+)", run("ldd", HELLO).stdout)[1])
HEADER = run(MPICC, "-E", "-dD", HERE / "hello.c").stdout
VERSION = int(re.search(r"OMPI_MAJOR_VERSION (\d)", HEADER)[1])
with open(ROOT / "spec/foreign/open_mpi.tsv") as file:
    TABLE = list(csv.DictReader(file, delimiter="\t"))


def sizes_of_exports(*libraries):
    lines = run("nm", "-DS", "--defined-only", *libraries).stdout.splitlines()
    return {words[-1]: words[1:-2] for words in map(str.split, lines) if words}


def is_in(text, row):
    return re.search(rf"\b{row['name']}\b", text)


class Library(ForeignLibrary, CommandTest):
    title, library, hello = "Open MPI", LIBRARY, HELLO
    unsupported = "bindings/open_mpi/unsupported.c"

    def test_constants_are_those_of_the_header(self):
        rows = [row for row in TABLE if is_in(HEADER, row) and row["name"][4:] not in ("LB", "UB")]
        self.assertGreater(len(rows), 250)
        source = "#include <mpi.h>\n#include <stdio.h>\nint main() {\n"
        for row in rows:
            # Open MPI has two objects for MPI_C_COMPLEX, and the header names the other.
            wanted = f"&{row['object']}" if row["object"] else row["value"]
            if row["name"] != "MPI_C_COMPLEX":
                source += f'if ((long){row["name"]} != (long){wanted}) puts("{row["name"]}");\n'
        self.assertEqual(self.lines_of(run(build(MPICC, "constants", text=source + "}"))), [])

    def test_fortrans_handles_are_those_of_the_header(self):
        header = "".join(path.read_text() for path in OPEN_MPI.rglob("mpif-*handles.h"))
        theirs = dict(re.findall(r"parameter \((\w+)=(\d+)\)", header))
        self.assertGreater(len(theirs), 100)
        self.assertLessEqual(theirs.items(), {row["name"]: row["value"] for row in TABLE}.items())

    def test_objects_have_the_sizes_that_programs_copy(self):
        ours, theirs = sizes_of_exports(LIBRARY), sizes_of_exports(THEIR_LIBRARY)
        objects = {row["object"] for row in TABLE} & theirs.keys()
        self.assertGreater(len(objects), 100)
        self.assertEqual({name: ours[name] for name in objects}, {n: theirs[n] for n in objects})

    def test_it_has_the_procedures_of_all_four_libraries(self):
        stems = ("", "_mpifh", "_usempi_ignore_tkr", "_usempif08")
        theirs = sizes_of_exports(*(THEIR_LIBRARY.parent / f"libmpi{s}.so.40" for s in stems))
        public = r"P?MPIX?_(T_|[A-Z])[a-z]\w+|OMPI_C_\w+|p?mpix?_\w+[^_]_|__mpi\w+|ompi_f08_\w+"
        other = r"P?MPI.*_f(08)?|mpi_\w+_f90_|p?mpix_comm_iagree\w+|pmpi_ineighbor\w+_init_f08_"
        wanted = {n for n in theirs if re.fullmatch(public, n) and not re.fullmatch(other, n)}
        self.assertGreater(len(wanted), 2500)
        self.assertEqual(wanted - sizes_of_exports(LIBRARY).keys(), set())


class Programs(CommandTest):
    def build_test(self, source, *more):
        return build(MPICC, Path(source).stem, "-w", f"-I{HERE.parent}", HERE / source,
                     HERE / "../support/check.c", *more)

    def test_values_with_copied_objects(self):
        program = self.build_test("values.c", "-no-pie", "-fno-pie")
        self.assertRegex(run("readelf", "-rW", program).stdout, "COPY .* ompi_mpi_comm_world")
        self.assertEqual(self.lines_of(mpiexec("-n", 3, program)), [])

    def test_callbacks(self):
        done = mpiexec("-n", 2, self.build_test("callbacks.c", "-fPIC"), cwd=self.folder())
        self.assertEqual(self.lines_of(done), [])

    def test_fortran(self):
        for source, line in (("fortran.f90", "Tutti 24"), ("typed.f90", "Tutti 4")):
            program = build(MPIFORT, Path(source).stem, HERE / source)
            done = mpiexec("-n", 2, program, env={"LD_BIND_NOW": "1", **MAY_LEAK})
            self.assertEqual(self.lines_of(done), [line] * 2)

    if VERSION == 4:
        def test_cxx(self):
            program = build(MPICXX, "bindings", "-w", HERE / "bindings.cpp")
            done = mpiexec("-n", 2, program, env={"LD_BIND_NOW": "1", **MAY_LEAK})
            self.assertEqual((done.returncode, done.stdout), (0, "Tutti 42\n" * 2))
            self.assertIn("cannot run the attribute keys", mpiexec("-n", 1, program, "key").stderr)
    else:
        def test_recovery(self):
            done = mpiexec("--with-ft", "-n", 3, self.build_test("recovery.c"))
            self.assertEqual(done.stdout, "recovered\n" * 2)

    def test_a_deadlock_names_the_programs_line(self):
        source = Path(WORK.name, "stuck.f90")
        source.write_text("use mpi\ncall MPI_Init(i)\ncall MPI_Probe(MPI_ANY_SOURCE, 5, "
                          "MPI_COMM_WORLD, MPI_STATUS_IGNORE, i)\nend\n")
        done = mpiexec("-n", 2, build(MPIFORT, "stuck", "-g", source), env=MAY_LEAK)
        self.assertRegex(done.stderr, r"(?is)deadlock.*mpi_probe.*stuck\.f90:3")


class Sentinels(Loading, CommandTest):
    compiler, c_library, flags, links = MPIFORT, "libmpi.so.40", [], LINKS[::3]
    host_links = LINKS[:1]


class Redirection(CommandTest):
    def test_both_commands_and_turning_it_off(self):
        self.assertEqual(self.lines_of(run(PREFIX / "bin/tutti", "run", HELLO)), ["Tutti 1"])
        done = mpiexec("--no-redirect", "-n", 1, HELLO, "only", env=MAY_LEAK)
        self.assertEqual(self.lines_of(done), ["Open "])

    def test_one_job_may_have_every_abi(self):
        others = [build(compiler, name, HERE / "hello.c")
                  for compiler, name in (("mpicc.mpich", "a"), (PREFIX / "bin/mpicc", "b"))]
        done = mpiexec("-n", 1, HELLO, ":", "-n", 1, others[0], ":", "-n", 1, others[1])
        self.assertEqual(self.lines_of(done), ["Tutti 9"] * 3)

    def test_one_process_may_not(self):
        library = build(MPICC, "part.so", "-shared", "-fPIC", text="""#include <mpi.h>
            int wait_for_all(void) { return MPI_Barrier(MPI_COMM_WORLD); }""")
        for compiler, abi in (("mpicc.mpich", "MPICH's"), (PREFIX / "bin/mpicc", "the standard")):
            program = build(compiler, "mixed", HERE / "hello.c",
                            "-Wl,--no-as-needed,--allow-shlib-undefined", library)
            done = mpiexec("-n", 1, program, env=MAY_LEAK)
            self.assertIn(f"this process mixes {abi} ABI with Open MPI's ABI", done.stderr)
            self.assertEqual((done.returncode != 0, done.stdout), (True, ""))

    def test_plain_libmpi_is_the_one_in_use(self):
        program = build(MPICC, "opener", text="""#include <dlfcn.h>
            #include <mpi.h>
            int main() { return dlsym(dlopen("libmpi.so", RTLD_NOW), "MPI_Init") != MPI_Init; }""")
        self.assertEqual(self.lines_of(mpiexec("-n", 1, program)), [])

    def test_a_missing_symbol_is_explained(self):
        for name, text in (
            ("ompi_proc_world", "int ompi_proc_world(); int main() { return ompi_proc_world(); }"),
            ("ompi_mpi_state", "extern int ompi_mpi_state; int main() { return ompi_mpi_state; }"),
        ):
            done = mpiexec("-n", 1, build(MPICC, name, text=text))
            self.assertIn(f"the program refers to {name}, which Tutti's library", done.stderr)
            self.assertEqual(done.returncode, 127)


with WORK:
    unittest.main()
