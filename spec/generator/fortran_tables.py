"""Gives each procedure and parameter its Fortran form, by the rules in spec/fortran.txt."""

import re
from dataclasses import dataclass
from pathlib import Path

from tables import Fields, Parameter, Procedure, read_procedures, read_stanzas

CONDITIONS = ("style", "procedure", "beside", "name", "c")
INTEGER_KINDS = {"MPI_Aint": "ADDRESS", "MPI_Count": "COUNT", "MPI_Offset": "OFFSET"}


@dataclass(frozen=True)
class Argument:
    name: str
    form: Fields  # with its variables filled in


@dataclass(frozen=True)
class Routine:
    """A procedure as one style sees it: mpif, mpi, f08, or callback for an abstract interface."""

    procedure: Procedure
    style: str
    arguments: list[Argument]
    traits: Fields

    @property
    def base_name(self) -> str:
        return self.procedure.name.removesuffix("_c")

    @property
    def dummies(self) -> list[Argument]:
        return [argument for argument in self.arguments if "fortran" in argument.form]

    @property
    def result(self) -> str:
        """The C type of a function's value. Empty for a subroutine."""
        return self.procedure.fields.get("returns", "").removeprefix("void")

    @property
    def has_ierror(self) -> bool:
        return "returns" not in self.procedure.fields and "no_ierror" not in self.traits

    @property
    def specific_name(self) -> str:
        """The name that the standard fixes for profiling tools."""
        described = any("suffix" in argument.form for argument in self.arguments)
        if self.style == "f08":
            return self.procedure.name + ("_f08ts" if described else "_f08")
        return self.procedure.name + ("_fts" if described else "")


def fortran_type(element: str, style: str) -> str:
    if element in INTEGER_KINDS:
        return f"integer(MPI_{INTEGER_KINDS[element]}_KIND)"
    if element.startswith("MPI_") and style in ("f08", "callback"):
        return f"type({element})"
    return "real(8)" if element == "double" else "integer"


def fill_in(form: Fields, name: str, c_type: str, procedure: Procedure, style: str) -> Fields:
    is_const = c_type.startswith("const ")
    element = re.split(r"[ \[]", c_type.removeprefix("const "))[0]
    values = {
        "length": form.get("length", ""),
        "use": form.get("use", ""),
        "name": name,
        "call": procedure.name,
        "element": element,
        "type": fortran_type(element, style),
        "const": "const " if is_const else "",
        "intent": ", intent(in)" if is_const else "",
        "writable": "false" if is_const else "true",
    }
    for variable, value in values.items():
        form = {key: text.replace(f"${variable}", value) for key, text in form.items()}
    return form


class Rules:
    def __init__(self, path: Path) -> None:
        stanzas = list(read_stanzas(path))

        def headed(word: str) -> dict[str, Fields]:
            chosen = (stanza for stanza in stanzas if stanza.heading.startswith(f"{word} "))
            return {stanza.heading.removeprefix(f"{word} "): stanza.fields for stanza in chosen}

        self.patterns = {name: fields["is"] for name, fields in headed("pattern").items()}
        self.traits = [(self.compile(name), fields) for name, fields in headed("procedure").items()]
        self.forms = headed("form")
        self.conditions = {
            name: {key: self.compile(form[key]) for key in CONDITIONS if key in form}
            for name, form in self.forms.items()
        }
        own = [stanza for stanza in stanzas if stanza.heading.startswith("MPI_")]
        self.own_procedures = read_procedures(own, {"plain": {"c": "$1"}})

    def compile(self, pattern: str) -> re.Pattern[str]:
        pattern = re.sub(r"\$(\w+)", lambda mention: f"({self.patterns[mention[1]]})", pattern)
        return re.compile(pattern.replace("| ", "|"))  # a line may end after a bar

    def resolve(self, name: str) -> Fields:
        form = self.forms[name]
        return self.resolve(form["like"]) | form if "like" in form else form

    def argument(self, procedure: Procedure, parameter: Parameter, style: str) -> Argument | None:
        c_type = procedure.c_type(parameter)
        facts = {
            "style": [style],
            "procedure": [procedure.name.removesuffix("_c")],
            "beside": [other.name for other in procedure.parameters],
            "name": [parameter.name],
            "c": [c_type],
        }
        for name, conditions in self.conditions.items():
            if all(any(map(test.fullmatch, facts[key])) for key, test in conditions.items()):
                form = fill_in(self.resolve(name), parameter.name, c_type, procedure, style)
                return Argument(parameter.name, form)
        return None

    def routine(self, procedure: Procedure, style: str) -> Routine | None:
        """None if the style lacks the procedure, or no form fits one of its parameters."""
        traits: Fields = {}
        for pattern, fields in self.traits:
            traits |= fields if pattern.fullmatch(procedure.name.removesuffix("_c")) else {}
        has_large = style in ("f08", "callback") or style == "mpi" and "large_in_mpi" in traits
        is_too_old = style == "f08" and "removed" in procedure.fields
        if "c_only" in traits or is_too_old or procedure.large and not has_large:
            return None
        style = "mpi" if style == "f08" and "no_f08_form" in traits else style
        found = [self.argument(procedure, parameter, style) for parameter in procedure.parameters]
        arguments = [argument for argument in found if argument]
        return Routine(procedure, style, arguments, traits) if arguments == found else None

    def routines(self, procedures: list[Procedure], style: str) -> list[Routine]:
        """Leaves out a large-count twin that Fortran could not tell from the procedure itself."""
        distinct: dict[tuple[str, ...], Routine] = {}
        for routine in filter(None, (self.routine(p, style) for p in procedures)):
            declarations = (argument.form["fortran"] for argument in routine.dummies)
            same_kinds = (text.replace("_COUNT_", "_ADDRESS_") for text in declarations)
            distinct.setdefault((routine.base_name, *same_kinds), routine)
        return list(distinct.values())
