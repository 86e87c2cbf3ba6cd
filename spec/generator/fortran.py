"""Generates mpif.h, the Fortran modules and the C behind them from the tables in spec/."""

import argparse
import re
from pathlib import Path

from fortran_glue import write_glue
from fortran_modules import constant_parts, handle_parts, procedure_parts
from fortran_tables import Rules
from generate import SPEC, write_if_changed
from tables import read_interface

TEMPLATES = SPEC.parent / "bindings/fortran"
GLUE_FILES = 4  # to compile side by side


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("header", type=Path, help="where mpif.h goes")
    parser.add_argument("sources", type=Path, help="the folder for the modules and the C")
    arguments = parser.parse_args()
    interface, rules = read_interface(SPEC), Rules(SPEC / "fortran.txt")
    procedures = [p for chapter in interface.chapters.values() for p in chapter]
    procedures += rules.own_procedures
    mpif, mpi, f08 = (rules.routines(procedures, style) for style in ("mpif", "mpi", "f08"))

    names = sorted({routine.base_name for routine in mpif + f08})
    for number in range(GLUE_FILES):
        share = set(names[number::GLUE_FILES])
        glue = write_glue([routine for routine in mpif + mpi + f08 if routine.base_name in share])
        write_if_changed(arguments.sources / f"glue{number}.c", glue)

    c_types = sorted({constant.c_type for constant in interface.constants})
    handles = list(filter(rules.compile("$handle").fullmatch, c_types))
    parts = constant_parts(interface.constants, handles) | handle_parts(handles)
    parts |= procedure_parts(mpi, f08, rules.routines(interface.callbacks, "callback"))
    parts |= {path.stem.upper(): path.read_text().splitlines() for path in TEMPLATES.glob("*.inc")}
    for template in TEMPLATES.glob("*.in"):
        text = re.sub(r"@(\w+)@", lambda mark: "\n".join(parts[mark[1]]), template.read_text())
        is_header = template.stem == arguments.header.name
        write_if_changed(arguments.header if is_header else arguments.sources / template.stem, text)


if __name__ == "__main__":
    main()
