"""mpicc and mpicxx, in a prefix that has been moved to a path with a space."""

import shlex
import shutil
import unittest

from launch import PREFIX, ROOT, CommandTest, run

PROGRAM = """#include <mpi.h>
#include <stdio.h>
int main(void) { MPI_Init(NULL, NULL); puts(GREETING); return MPI_Finalize(); }
"""
GREETING = '-DGREETING="two  words"'


class Wrappers(CommandTest):
    def setUp(self):
        self.work = self.folder()
        self.prefix = self.work / "moved prefix"
        for part in ("bin", "include", "lib"):
            shutil.copytree(PREFIX / part, self.prefix / part, symlinks=True)
        (self.work / "a b.c").write_text(PROGRAM)

    def tool(self, name, *arguments, **options):
        return run(self.prefix / "bin" / name, *arguments, cwd=self.work, **options)

    def shown(self, name, *arguments, **options):
        return shlex.split(*self.lines_of(self.tool(name, *arguments, **options)))

    def assert_greets(self, program):
        self.assertEqual(self.lines_of(self.tool("mpiexec", "-n", 2, program)), ["two  words"] * 2)
        self.assertIn(str(self.prefix), run("ldd", self.work / program).stdout)

    def test_compile_then_link(self):
        self.lines_of(self.tool("mpicc", "-Wall", "-Wpedantic", "-c", GREETING, "a b.c"))
        self.lines_of(self.tool("mpicc", "a b.o"))
        self.assert_greets("a.out")

    def test_cxx(self):
        (self.work / "main.cpp").write_text("#include <new>\n" + PROGRAM)
        self.lines_of(self.tool("mpic++", GREETING, "main.cpp"))
        self.assert_greets("a.out")

    def test_show_prints_a_command_that_works(self):
        command = self.tool("mpicc", "-show", GREETING, "a b.c").stdout
        self.assertFalse((self.work / "a.out").exists())
        self.lines_of(run("sh", "-c", command, cwd=self.work))
        self.assert_greets("a.out")

    def test_link_flags_only_when_linking(self):
        self.assertIn("-lmpi_abi", self.shown("mpicc", "-show"))
        self.assertIn("-lmpi_abi", self.shown("mpicc", "-show", "-MD", "x.c"))
        for flag in ("-c", "-E", "-S", "-M"):
            self.assertNotIn("-lmpi_abi", self.shown("mpicc", "-show", flag, "x.c"))
        self.assertEqual(self.tool("mpicc", "-v").returncode, 0)

    def test_choice_of_compiler(self):
        choice = {"TUTTI_CC": "ccache clang", "TUTTI_CXX": "/somewhere/mpicxx"}
        self.assertEqual(self.shown("mpicc", "-show", env=choice)[:2], ["ccache", "clang"])
        self.assertEqual(self.shown("mpicxx", "-show", env=choice)[0], "c++")

    def test_a_link_to_the_wrapper(self):
        (self.work / "link").symlink_to(self.prefix / "bin/mpicc")
        self.assertIn(f"-I{self.prefix}/include", self.shown(self.work / "link", "-show"))

    def test_a_compiler_error_is_passed_on(self):
        self.assertNotEqual(self.tool("mpicc", "a b.c").returncode, 0)

    def test_cmake_finds_it(self):
        (self.work / "CMakeLists.txt").write_text(f"""
            cmake_minimum_required(VERSION 3.20)
            project(User C)
            find_package(MPI 5.0 REQUIRED)
            add_executable(user "a b.c")
            target_compile_options(user PRIVATE [[{GREETING}]])
            target_link_libraries(user MPI::MPI_C)""")
        flags = " ".join(w for w in self.shown("mpicc", "-show") if w.startswith("-fsanitize"))
        for step in (("-B", "b", f"-DMPI_HOME={self.prefix}"), ("--build", "b")):
            done = run("cmake", *step, cwd=self.work, env={"CFLAGS": flags})
            self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assert_greets("b/user")

    def test_the_example(self):
        self.lines_of(self.tool("mpicc", "-O1", ROOT / "examples/conjugate_gradient.c", "-lm"))
        for ranks in (1, 2, 5):
            done = self.tool("mpiexec", "-n", ranks, "a.out", 51)
            self.assertRegex(self.lines_of(done)[0], ": correct$")


unittest.main()
