"""What the tests of both foreign ABIs share."""

import re
import tempfile
from pathlib import Path

from launch import PREFIX, ROOT, mpiexec, run

HERE = Path(__file__).parent
IS_SANITIZED = "libasan" in run("readelf", "-d", PREFIX / "lib/libmpi.so.12").stdout
FLAGS = ["-fsanitize=address,undefined"] if IS_SANITIZED else []
WORK = tempfile.TemporaryDirectory()


def build(compiler, name, *arguments, text=None):
    done = run(compiler, "-o", name, *FLAGS, *(["-xc", "-", "-xnone"] if text else []), *arguments,
               cwd=WORK.name, input=text)
    assert done.returncode == 0, done.stderr
    return Path(WORK.name, name)


def symbols(path, option):
    lines = run("nm", "-D", option, path).stdout.splitlines()
    return {line.split()[-1] for line in lines if re.search(r" P?MPI", line)}


class ForeignLibrary:
    """A test case adds `title`, `library`, the source of its `unsupported` calls and a `hello`."""

    def test_no_procedure_keeps_the_standard_abis_weak_symbol(self):
        table = run("nm", "-D", "--defined-only", self.library).stdout.splitlines()
        self.assertEqual([line for line in table if " W " in line], [])

    def test_the_core_calls_no_procedure_whose_types_depend_on_the_abi(self):
        self.assertNotRegex(run("objdump", "-R", self.library).stdout, r"JUMP_SLOT +P?MPIX?_")

    def test_the_docs_list_the_unsupported_extensions(self):
        source = (ROOT / self.unsupported).read_text()
        section = (ROOT / "docs/binaries.md").read_text().split("## Unsupported extensions")[1]
        listed = re.findall(r"`(O?MPIX?_\w+)`", re.search(rf"(?m)^\| {self.title} .*", section)[0])
        names = re.findall(r"^UNSUPPORTED\w*\((\w+?)(?:_c)?\)", source, re.M)
        self.assertEqual(sorted(listed), sorted(set(names)))

    def test_a_profiling_tool_sees_only_the_programs_calls(self):
        """It intercepts every procedure that the library has, and passes on its registers."""
        exports = symbols(self.library, "--defined-only")
        names = sorted(name[1:] for name in exports if name[0] == "P")
        source = """#include <stdio.h>
            #define WATCH(name) long P##name(); \\
                long name(long a, long b, long c, long d, long e, long f) { \\
                    puts(#name); return P##name(a, b, c, d, e, f); }\n"""
        tool = build("cc", "tool.so", "-shared", "-fPIC", "-fno-sanitize=all", "-w",
                     text=source + "".join(f"WATCH({name})\n" for name in names))
        done = mpiexec("-n", 1, "env", f"LD_PRELOAD={tool}", self.hello,
                       env={"ASAN_OPTIONS": "verify_asan_link_order=0"})
        self.assertEqual(self.lines_of(done), sorted([*symbols(self.hello, "-u"), "Tutti 1"]))
