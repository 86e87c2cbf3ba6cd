"""What mpifort accepts and refuses, and that the library has every procedure."""

import re
import unittest

from launch import PREFIX, CommandTest, run


def exports(library):
    table = run("nm", "-D", "--defined-only", PREFIX / "lib" / library).stdout
    return {line.split()[-1] for line in table.splitlines()}


class Compiling(CommandTest):
    def check(self, source, *flags, name="a.f90", command="mpifort"):
        folder = self.folder()
        (folder / name).write_text("".join(f"      {line}\n" for line in source.split(";")))
        return run(PREFIX / "bin" / command, "-fsyntax-only", *flags, name, cwd=folder)

    def test_every_procedure_of_c_is_there(self):
        names = {name.lower() for name in exports("libmpi_abi.so.1")}
        wanted = {n for n in names if re.fullmatch(r"p?mpi_(?!t_).*(?<!toint)(?<!fromint)", n)}
        wanted = {name for name in wanted if not re.search(r"_status_(c2|.*2c$)|_ignore$", name)}
        fortran = exports("libmpifort_abi.so.1")
        small = {name for name in wanted if not name.endswith("_c")}
        self.assertGreater(len(small), 800)
        self.assertEqual({f"{name}_" for name in small} - fortran, set())
        typed = {re.sub("_f08(ts)?_$", "", name) for name in fortran}
        # The standard gives the old ones no mpi_f08 form, and the others' twins differ in no kind.
        exempt = r"p?mpi_((attr|keyval)_.*|.*(_extent|_resized)_c|address"
        exempt += r"|errhandler_(create|get|set)|type_(extent|lb|ub|hindexed|hvector|struct))"
        self.assertEqual([name for name in wanted - typed if not re.fullmatch(exempt, name)], [])

    def test_the_include_file_in_every_source_form(self):
        source = "implicit none;include 'mpif.h';print *, MPI_COMM_WORLD;end"
        for command, name, flag in (
            ("mpif77", "a.f", "-std=f95"),
            ("mpif77", "a.f", "-ffixed-line-length-132"),
            ("mpif90", "a.f90", "-std=f2008"),
        ):
            self.lines_of(self.check(source, flag, "-Wall", name=name, command=command))

    def test_wrong_arguments_are_refused(self):
        for module, call in (
            ("mpi", "MPI_Barrier(MPI_COMM_WORLD)"),
            ("mpi", "MPI_Recv(n, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, n, n)"),
            ("mpi", "MPI_Get_address(n, n, n)"),
            ("mpi_f08", "MPI_Barrier(MPI_INTEGER)"),
            ("mpi_f08", "MPI_Comm_free(MPI_COMM_WORLD)"),
        ):
            done = self.check(f"use {module};call {call};end")
            self.assertRegex(done.stderr, "Error: .*(argument|specific subroutine|INTENT)", call)

    def test_removed_calls_build_with_a_warning(self):
        for command, name, source in (
            ("mpifort", "a.f90", "include 'mpif.h'\ncall MPI_Type_extent(MPI_REAL, i, j)\nend\n"),
            ("mpifort", "a.f90", "use mpi\ncall MPI_Type_extent(MPI_REAL, i, j)\nend\n"),
            ("mpicc", "a.c", "#include <mpi.h>\nint main() { return MPI_Type_extent(0, 0); }"),
        ):
            folder = self.folder()
            (folder / name).write_text(source)
            done = run(PREFIX / "bin" / command, name, cwd=folder)
            self.assertRegex(done.stderr, "warning: .*deprecated.* use MPI_Type_get_extent")
            self.assertEqual(done.returncode, 0)

    def test_imaginary_parts_compile_or_are_explained(self):
        folder = self.folder()
        (folder / "a.f90").write_text("use mpi_f08; complex z(2)\n"
                                      "call MPI_Bcast(z%im, 2, MPI_REAL, 0, MPI_COMM_WORLD); end")
        done = run(PREFIX / "bin/mpifort", "-c", "a.f90", cwd=folder)
        self.assertEqual(done.returncode != 0, "associate (b => z%im)" in done.stderr)


unittest.main()
