"""Says how a procedure's checked variant, to which it turns under --check, differs from it."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from tables import Parameter, Procedure, read_stanzas


@dataclass(frozen=True)
class Checking:
    stand_ins: dict[str, str]  # each function's extra argument, or ""
    preludes: dict[str, str]  # by pattern
    made_often: list[str]
    made: list[str]


def read_checking(path: Path) -> Checking:
    stanzas = [(stanza.heading.split(), stanza.fields) for stanza in read_stanzas(path)]

    def listed(wanted: str, key: str = "") -> dict[str, str]:
        return {name: fields.get(key, "") for (word, *names), fields in stanzas if word == wanted
                for name in names}

    return Checking(listed("stand_in", "first"), listed("procedure", "before"),
                    list(listed("made_often")), list(listed("made")))


def of_kinds(procedure: Procedure, kinds: list[str]) -> list[Parameter]:
    return [p for p in procedure.parameters if any(f"is {kind}" in p.kind for kind in kinds)]


def checked_form(checking: Checking, procedure: Procedure) -> Procedure | None:
    """None if the procedure needs no variant."""
    has_request = bool(of_kinds(procedure, checking.made_often))

    def stand_in(call: re.Match[str]) -> str:
        if call[1] not in checking.stand_ins:
            return call[0]
        first = checking.stand_ins[call[1]].replace("$has_request", str(has_request).lower())
        return f"checked_{call[0]}{first and first + ', '}"

    fields = procedure.fields | {"call": re.sub(r"(\w+)\(", stand_in, procedure.fields["call"])}
    for pattern, statements in checking.preludes.items():
        if re.fullmatch(f"({pattern})(_c)?", procedure.name):
            fields["before"] = statements
    return replace(procedure, fields=fields) if has_request or fields != procedure.fields else None
