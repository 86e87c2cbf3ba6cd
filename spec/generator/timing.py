"""Writes the timed twins, to which entry points turn in a profiled job."""

import re
from dataclasses import dataclass
from pathlib import Path

from header import prototype, signature
from tables import Fields, Procedure, read_stanzas


@dataclass(frozen=True)
class Timing:
    subjects: dict[str, str]  # by C type
    rules: dict[str, Fields]  # by pattern


def read_timing(path: Path) -> Timing:
    stanzas = [(stanza.heading.split(), stanza.fields) for stanza in read_stanzas(path)]
    return Timing(
        {key: fields["find"] for (word, key), fields in stanzas if word == "subject"},
        {key: fields for (word, key), fields in stanzas if word == "procedure"},
    )


def is_timed(procedure: Procedure) -> bool:
    """Calls that only look something up, or that need no running library, are not."""
    fields = procedure.fields.keys()
    return "call" in fields and not fields & {"anytime", "tool", "locked"}


def twin_name(procedure: Procedure) -> str:
    return f"timed_{procedure.name}"


def notes_after(procedure: Procedure, rules: list[Fields]) -> list[str]:
    requests = [p.name for p in procedure.parameters if "is new_request" in p.kind]
    return [
        *(rule["note"] for rule in rules if "note" in rule),
        *(f"profile_note_request(*{name})" for name in requests),
    ]


def write_twin(timing: Timing, procedure: Procedure, entry: str) -> str:
    subjects = [
        timing.subjects[procedure.c_type(parameter)].replace("$name", parameter.name)
        for parameter in procedure.parameters
        if procedure.c_type(parameter) in timing.subjects
    ]
    is_shared = procedure.large and "large" in procedure.fields
    name = procedure.name.removesuffix("_c") if is_shared else procedure.name
    rules = [fields for pattern, fields in timing.rules.items() if re.fullmatch(pattern, name)]
    traits = "".join(f", .{key} = true" for rule in rules for key in rule if not rule[key])
    initializer = f'{{.name = "{name}"{traits}}}'
    definition = f"static struct profile_procedure procedure_{name} = {initializer};\n"
    body = [
        "struct profile_call outer",
        f"profile_enter(&procedure_{name}, {[*subjects, 'NULL'][0]}, &outer)",
        *(rule["before"] for rule in rules if "before" in rule),
        f"int error = {entry}({', '.join(parameter.name for parameter in procedure.parameters)})",
        *(f"if (!error) {note}" for note in notes_after(procedure, rules)),
        "profile_leave(&outer)",
        "return error",
    ]
    heading = signature(procedure, twin_name(procedure), lambda parameter: parameter.name)
    statements = "".join(f"    {line};\n" for line in body)
    return (
        f"{'' if is_shared else definition}NOINLINE {prototype(procedure, entry)}\n"
        f"static COLD {heading} {{\n{statements}}}\n"
    )
