"""Fortran's sentinels under each load order and way of linking, for any ABI."""

import tempfile
from pathlib import Path

from launch import MAY_LEAK, PREFIX, ROOT, mpiexec, run

SOURCES = ROOT / "tests/fortran"
IS_SANITIZED = "libasan" in run("readelf", "-d", PREFIX / "lib/libmpi_abi.so.1").stdout
SANITIZERS = ["-fsanitize=address,undefined"] if IS_SANITIZED else []
DEEP = "l" if IS_SANITIZED else "d"  # the sanitizers forbid RTLD_DEEPBIND
INTERFACES = ("-DINCLUDED", "-DMODULE", "-DF08")
LINKS = (["-fuse-ld=bfd"], ["-fuse-ld=gold"], ["-fuse-ld=lld", "-Wl,--hash-style=sysv"],
         ["-fuse-ld=bfd", "-Wl,-Bsymbolic"], ["-fuse-ld=gold", "-Wl,-Bsymbolic"],
         ["-fuse-ld=lld", "-Wl,-Bsymbolic"])
CHILD = """use mpi
call MPI_Init(i)
call MPI_Comm_get_parent(k, i)
call MPI_Allreduce(command_argument_count(), n, 1, MPI_INTEGER, MPI_SUM, k, i)
call MPI_Comm_disconnect(k, i)
call MPI_Finalize(i)
end
"""


class Loading:
    """A test case adds `compiler`, `flags`, `links` and `c_library`."""

    host_links = LINKS[:3]

    @classmethod
    def build(cls, name, *arguments, compiler=None):
        compiler = compiler or cls.compiler
        done = run(compiler, "-w", *SANITIZERS, *arguments, "-o", name, cwd=cls.work)
        assert done.returncode == 0, done.stderr
        return cls.work / name

    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.work = Path(folder.name)
        (cls.work / "only.map").write_text("{ global: pass_sentinels; local: *; };")
        (cls.work / "child.f90").write_text(CHILD)
        cls.host = cls.build("host", SOURCES / "host.c", compiler="cc")
        source = ("-c", "-fPIC", "-fno-sanitize=all", *cls.flags, SOURCES / "sentinels.F90")
        objects = [cls.build(f"{name[2:]}.o", name, *source) for name in INTERFACES]
        cls.libraries = [cls.build(f"{path.stem}{number}.so", "-shared", path, *link)
                         for number, link in enumerate(cls.links) for path in objects]

    def check(self, first, mode, libraries, host=None, **environment):
        """Every library passes every sentinel."""
        arguments = [*first, *(f"{mode}{path}" for path in libraries)]
        environment = {"FUNCTION": "pass_sentinels", **MAY_LEAK, **environment}
        done = mpiexec("-n", 2, host or self.host, *arguments, env=environment)
        self.assertEqual(self.lines_of(done), [str(len(libraries))] * 2)

    def test_each_order_and_scope(self):
        for first in ([], [f"l{self.c_library}"], [f"g{self.c_library}"]):
            for mode in ("l", "g", DEEP):
                for libraries in (self.libraries, self.libraries[::-1]):
                    with self.subTest(first=first, mode=mode, begins=libraries[0].name):
                        self.check(first, mode, libraries)

    def test_libraries_that_are_closed_again(self):
        self.check([f"l{self.c_library}"], "c", self.libraries * 2)

    def test_a_host_with_sentinels_of_its_own(self):
        for interface in INTERFACES[::2]:
            own = self.build("own.o", "-c", "-fno-pie", "-fno-sanitize=all", interface,
                             "-Dpass_sentinels=unused", SOURCES / "sentinels.F90")
            for link in self.host_links:
                host = self.build("own", "-no-pie", own, SOURCES / "host.c", *link)
                for mode in ("l", DEEP):
                    with self.subTest(interface=interface, link=link, mode=mode):
                        self.check([], mode, self.libraries, host)

    def test_spawning(self):
        self.check([f"l{self.c_library}"], DEEP, self.libraries[-4:], TUTTI_INTERFACE="lo",
                   CHILD=str(self.build("child", "child.f90")))
