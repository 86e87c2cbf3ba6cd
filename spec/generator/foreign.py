"""Writes a foreign ABI: each procedure translates its arguments and calls the entry point."""

import csv
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from entries import entry_name
from header import declare, prototype
from tables import Fields, Interface, Parameter, Procedure, TableError, read_stanzas, resolve_kind

HANDLES = "comm datatype errhandler file group info message op request session stream win".split()
HANDLE_TYPE = re.compile(rf"\bMPIX?_({'|'.join(map(str.title, HANDLES))})\b")
HEADING = "/* Generated from spec/foreign/. */"


@dataclass(frozen=True)
class Abi:
    fields: Fields
    constants: list[Fields]
    object_sizes: Fields
    translations: dict[str, Fields]
    lists: dict[str, list[str]]  # patterns for the names of procedures, by heading

    def has(self, heading: str, procedure: Procedure) -> bool:
        return matches(procedure.name, self.lists[heading])


def read_abi(folder: Path, name: str) -> Abi:
    paths = (folder / f"{name}.txt", folder / "translations.txt")
    stanzas = [(s.heading.split(), s.fields) for path in paths for s in read_stanzas(path)]
    sections = {words[0]: fields for words, fields in stanzas}
    translations = {words[1]: fields for words, fields in stanzas if words[0] == "translation"}
    lists = {
        heading: [pattern for words, _ in stanzas if words[0] == heading for pattern in words[1:]]
        for heading in ("absent", "also_mpix", "large", "written")
    }
    with open(folder / f"{name}.tsv", newline="") as file:
        constants = list(csv.DictReader(file, delimiter="\t"))
    return Abi(sections["abi"], constants, sections.get("objects", {}), translations, lists)


def matches(text: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(text, pattern) for pattern in patterns)


def fit(rule: Fields, procedure: Procedure, parameter: Parameter) -> str | None:
    """The arguments for a translation that fits the parameter: those of the kind that it names."""
    if not rule.keys() & {"types", "parameters", "kinds"}:
        return None
    c_type = HANDLE_TYPE.sub("handle", procedure.c_type(parameter))
    label = f"{procedure.name.removesuffix('_c')}.{parameter.name}"
    patterns = rule.get("parameters", "*").split()
    if rule.get("types", c_type) != c_type or not matches(label, patterns):
        return None
    if "kinds" not in rule:
        return ""
    for kind in rule["kinds"].split():
        name, _, wanted = kind.removesuffix(")").partition("(")
        arguments = parameter.kind.get(f"is {name}")
        if arguments is not None and wanted in ("", arguments):
            return arguments
    return None


def translate(abi: Abi, procedure: Procedure, parameter: Parameter) -> Fields:
    c_type = procedure.c_type(parameter)
    fields = {"c": c_type, "pass": "$name"}
    for name, rule in abi.translations.items():
        if (arguments := fit(rule, procedure, parameter)) is not None:
            fields |= resolve_kind(f"{name}({arguments})", abi.translations, procedure.name)
            break
    if HANDLE_TYPE.search(fields["c"]):
        raise TableError(f"{procedure.name}: no translation in spec/foreign fits {parameter.name}")
    standard, handle = (m[0], m[1].lower()) if (m := HANDLE_TYPE.search(c_type)) else ("", "")
    words = {
        "name": parameter.name,
        "native": f"{parameter.name}_native",
        "handle": handle,
        "foreign": abi.fields.get(handle, abi.fields.get("handle", standard)),
    }
    word = re.compile(rf"\$({'|'.join(words)})")
    return {key: word.sub(lambda found: words[found[1]], text) for key, text in fields.items()}


def write_procedure(abi: Abi, procedure: Procedure) -> tuple[str, str]:
    """Gives the declaration and the definition."""
    name, aliases = procedure.name, ""
    if abi.has("also_mpix", procedure):
        extension = name.replace("MPI_", "MPIX_")
        aliases = f"ALSO_NAMED({extension}, {name});\n"
    if abi.has("large", procedure):
        procedure = replace(procedure, name=f"{name}_c", large=True)
    translated = [translate(abi, procedure, parameter) for parameter in procedure.parameters]

    def each(key: str) -> list[str]:
        return [fields[key] for fields in translated if fields.get(key)]

    returns = procedure.fields.get("returns", "int")
    names = [parameter.name for parameter in procedure.parameters]
    parameters = ", ".join(map(declare, each("c"), names)) or "void"
    call = f"{entry_name(procedure)}({', '.join(each('pass'))})"
    if "value" in procedure.fields:
        body = [f"return {call}"]
    else:
        body = [
            *each("before"),
            "int error = MPI_SUCCESS",
            *(f"error = {step} ?: error" for step in each("prepare")),
            f'error = error ? error_raise("{name}", NULL, error) : {call}',
            *each("after"),
            "return result_to_foreign(error)",
        ]
    statements = "".join(f"    {line};\n" for line in body)
    return (
        f"{returns} foreign_{name}({parameters});",
        f"PROCEDURE({returns}, {name}, {parameters}) {{\n{statements}}}\n{aliases}",
    )


def write_switch(
    heading: str, cases: list[tuple[str, str]], default: str, on: str = "value"
) -> str:
    lines = "".join(f"    case {key}: return {value};\n" for key, value in cases)
    lines += f"    default: return {default};\n"
    return f"{heading} {{\n    switch ({on}) {{\n{lines}    }}\n}}\n"


def write_family(family: str, pairs: list[tuple[int, int]]) -> list[str]:
    """Values that have a name on one side only are paired off, so that translation is one to one,
    and a number without a meaning never gains one."""
    native, foreign = ({pair[side] for pair in pairs} for side in (0, 1))
    pairs = pairs + list(zip(sorted(foreign - native), sorted(native - foreign)))
    outward = [(str(ours), str(theirs)) for ours, theirs in pairs if ours != theirs]
    inward = [(theirs, ours) for ours, theirs in outward]
    return [
        write_switch(f"int {family}_to_foreign(int value)", outward, "value"),
        write_switch(f"int {family}_from_foreign(int value)", inward, "value"),
    ]


def write_handles(families: dict[str, list[Fields]]) -> list[str]:
    """The conversions of handles to and from the ABI's integers."""
    distinct = {
        kind: list({row["value"]: row["name"] for row in families[kind]}.values())
        for kind in HANDLES
    }
    outward = [(f"(uintptr_t){name}", f"FOREIGN_{name}") for k in HANDLES for name in distinct[k]]
    return [
        write_switch("int handle_to_integer(const void *value)", outward,
                     "handle_to_int((handle_t)value)", "(uintptr_t)value"),
        *(
            write_switch(f"void *{kind}_from_integer(int value)",
                         [(f"FOREIGN_{name}", name) for name in distinct[kind]],
                         "handle_from_other_integer(value)")
            for kind in HANDLES
        ),
    ]


def write_objects(abi: Abi, known: set[str]) -> list[str]:
    """The objects whose addresses are predefined handles. One that Tutti lacks is invalid."""
    rows = [row for row in abi.constants if row.get("object")]
    sizes = {row["object"]: abi.object_sizes[row["family"]] for row in rows}
    pairs = {row["object"]: row["name"] for row in rows if row["name"] in known}
    table = "".join(f"    {{{symbol}, {name}}},\n" for symbol, name in pairs.items())
    return [
        *(f"EXPORTED _Alignas(64) char {symbol}[{size}];" for symbol, size in sizes.items()),
        f"const struct predefined_object predefined_objects[] = {{\n{table}    {{0}}}};",
    ]


def write_constants(interface: Interface, abi: Abi) -> tuple[list[str], list[str]]:
    """Gives the declarations and the definitions."""
    native = {constant.name: constant.value for constant in interface.constants}
    known = {*native, "MPIR_ERRORS_THROW_EXCEPTIONS"}  # bindings/foreign/ defines this one
    families = defaultdict(list)
    for row in abi.constants:
        if row["name"] in known:
            families[row["family"]].append(row)
    functions = write_handles(families)
    for family, rows in families.items():
        if family not in ("-", *HANDLES):
            pairs = [(int(native[row["name"]], 0), int(row["value"], 0)) for row in rows]
            functions += write_family(family, pairs)
    declarations = [
        *(f"#define FOREIGN_{row['name']} ((int){row['value']})" for row in abi.constants),
        *(text.partition(" {")[0] + ";" for text in functions),
        *(f"#define {kind}_from_foreign {abi.fields['convert'].replace('$handle', kind)}"
          for kind in HANDLES),
    ]
    return declarations, functions + (write_objects(abi, known) if abi.object_sizes else [])


def write_exports(absent: list[str]) -> str:
    """The linker's version script. An absent procedure would keep the standard ABI's symbol."""
    hidden = "".join(f"    {name}; P{name};\n" for name in absent)
    return f"{{\n  global: *;\n  local: tutti_private_*;\n{hidden}}};\n"


def write_foreign(interface: Interface, abi: Abi) -> dict[str, str]:
    """The text of each file, by name."""
    declarations, functions = write_constants(interface, abi)
    sources, absent = {"constants": functions}, []
    for chapter, procedures in interface.chapters.items():
        declarations += [prototype(procedure, entry_name(procedure)) for procedure in procedures]
        absent += [p.name for p in procedures if abi.has("absent", p)]
        wanted = [p for p in procedures if not abi.has("written", p) and p.name not in absent]
        texts = [write_procedure(abi, procedure) for procedure in wanted]
        declarations += [declaration for declaration, _ in texts]
        sources[chapter] = [definition for _, definition in texts]
    files = {
        f"{name}.c": "\n".join([HEADING, '#include "foreign/translate.h"', "", *parts])
        for name, parts in sources.items()
        if parts
    }
    files["generated.h"] = "\n".join([HEADING, "#pragma once", *declarations, ""])
    return files | {"exports.map": write_exports(absent)}
