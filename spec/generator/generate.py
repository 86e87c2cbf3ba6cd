"""Generates mpi.h and the entry points from the tables in spec/."""

import argparse
import sys
from pathlib import Path

from checking import read_checking
from entries import write_chapter
from foreign import read_abi, write_foreign
from fortran_open_mpi import write_open_mpi
from fortran_tables import Rules
from header import write_header
from tables import TableError, read_interface
from timing import read_timing

SPEC = Path(__file__).resolve().parent.parent


def write_if_changed(path: Path, text: str) -> None:
    """An untouched file spares the compiler."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("header", type=Path, help="where mpi.h goes")
    parser.add_argument("sources", type=Path, help="the folder for the entry points")
    arguments = parser.parse_args()
    try:
        interface = read_interface(SPEC)
        abis = {path.stem: read_abi(path.parent, path.stem) for path in SPEC.glob("foreign/*.tsv")}
        foreign = {name: write_foreign(interface, abi) for name, abi in abis.items()}
    except TableError as error:
        sys.exit(str(error))
    write_if_changed(arguments.header, write_header(interface, (SPEC / "mpi.h.in").read_text()))
    timing = read_timing(SPEC / "profile.txt")
    checking = read_checking(SPEC / "check.txt")
    sources = {
        f"{name}.c": write_chapter(name, procedures, interface.includes[name], timing, checking)
        for name, procedures in interface.chapters.items()
    }
    rules = Rules(SPEC / "fortran.txt")
    sources["open_mpi/fortran/glue.c"] = write_open_mpi(interface, rules, abis["open_mpi"])
    for folder, files in foreign.items():
        sources |= {f"{folder}/{name}": text for name, text in files.items()}
    for name, text in sources.items():
        write_if_changed(arguments.sources / name, text)
    # The build compiles all that it finds here, and the tables may once have given more.
    for path in arguments.sources.rglob("*.c"):
        if str(path.relative_to(arguments.sources)) not in sources:
            path.unlink()


if __name__ == "__main__":
    main()
