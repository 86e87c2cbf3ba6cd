"""Writes mpi.h."""

from collections.abc import Callable
from itertools import groupby

from tables import Constant, Interface, Parameter, Procedure


def declare(c_type: str, name: str) -> str:
    """('const int[]', 'n') gives 'const int n[]'."""
    if c_type == "...":
        return c_type
    element, bracket, dimensions = c_type.partition("[")
    return f"{element}{'' if element.endswith('*') else ' '}{name}{bracket}{dimensions}"


def signature(procedure: Procedure, name: str, name_of: Callable[[Parameter], str]) -> str:
    parameters = ", ".join(declare(procedure.c_type(p), name_of(p)) for p in procedure.parameters)
    return f"{procedure.fields.get('returns', 'int')} {name}({parameters or 'void'})"


def prototype(procedure: Procedure, name: str) -> str:
    successor = procedure.fields.get("removed")
    warning = f" TUTTI_REMOVED({successor})" if successor else ""
    return f"{signature(procedure, name, lambda parameter: parameter.name)}{warning};"


def define_constants(c_type: str, constants: list[Constant]) -> str:
    if c_type.startswith("enum "):
        members = "".join(f"\n    {c.name} = {c.value}," for c in constants).removesuffix(",")
        return f"typedef {c_type} {{{members}\n}} {c_type.removeprefix('enum ')};"

    def value(text: str) -> str:
        if c_type == "int":
            return f"({text})" if text.startswith("-") else text
        return f"(({c_type}){text})"

    return "\n".join(f"#define {c.name} {value(c.value)}" for c in constants)


def write_header(interface: Interface, template: str) -> str:
    procedures = [p for chapter in interface.chapters.values() for p in chapter]
    by_type = groupby(interface.constants, lambda constant: constant.c_type)
    sections = {
        "@CONSTANTS@": [define_constants(c_type, list(run)) for c_type, run in by_type],
        "@CALLBACKS@": [f"typedef {prototype(c, c.name)}" for c in interface.callbacks],
        "@PROCEDURES@": [prototype(p, f"{to}{p.name}") for to in ("", "P") for p in procedures],
        "@CONVERSIONS@": [
            f"#define {p.fields['also']} {p.name}" for p in procedures if "also" in p.fields
        ],
    }
    for marker, lines in sections.items():
        template = template.replace(marker, "\n".join(lines))
    return template
