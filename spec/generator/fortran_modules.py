"""Writes the parts of mpif.h and the modules that bindings/fortran/*.in mark with @NAME@."""

import re
from itertools import groupby

from fortran_tables import Routine, fortran_type
from tables import Constant

NOT_IN_FORTRAN = re.compile(r"MPI_T_|MPI_F_")
UNCHECKED = ("!GCC$ attributes no_arg_check ::", "!DIR$ ignore_tkr")  # for gfortran and flang
COMPARISON = """elemental logical function {name}(a, b)
  type({handle}), intent(in) :: a, b
  {name} = a%MPI_VAL {operator} b%MPI_VAL
end function"""

# Datatypes that follow the compiler's flags: a literal of the kind, and the datatype for 8 bytes.
PROMOTIONS = {
    "MPI_REAL": ("0.0", "MPI_REAL8"),
    "MPI_COMPLEX": ("0.0", "MPI_COMPLEX16"),
    "MPI_2REAL": ("0.0", "MPI_2DOUBLE_PRECISION"),
    "MPI_REAL4": ("0.0_4", "MPI_REAL8"),
    "MPI_COMPLEX8": ("0.0_4", "MPI_COMPLEX16"),
}


def value_of(constant: Constant, numbers: dict[str, int]) -> str:
    """DIM gives 0 for kind 4 and 1 for kind 8. Fortran 95 has no MERGE in constants."""
    number = numbers[constant.name]
    if constant.name not in PROMOTIONS:
        return str(number)
    literal, promoted = PROMOTIONS[constant.name]
    return f"{number}{numbers[promoted] - number:+}*dim(kind({literal}),7)"


def integer_constant(constant: Constant, numbers: dict[str, int]) -> str:
    kind = 8 if constant.c_type == "MPI_Offset" else 4
    return f"      integer({kind}), parameter :: {constant.name} = {value_of(constant, numbers)}"


def constant_parts(constants: list[Constant], handles: list[str]) -> dict[str, list[str]]:
    """All but the typed ones are valid in fixed form too."""
    constants = [constant for constant in constants if not NOT_IN_FORTRAN.match(constant.name)]
    integers = [constant for constant in constants if constant.c_type in ("int", "MPI_Offset")]
    predefined = [constant for constant in constants if constant.c_type in handles]
    functions = [(c.name, c.c_type[:-1]) for c in constants if "_function" in c.c_type]
    numbers = {constant.name: int(constant.value, 0) for constant in integers + predefined}
    return {
        "INTEGERS": [integer_constant(constant, numbers) for constant in integers],
        "HANDLES": [integer_constant(constant, numbers) for constant in predefined],
        "F08_HANDLES": [
            f"type({c.c_type}), parameter :: {c.name} = {c.c_type}({value_of(c, numbers)})"
            for c in predefined
        ],
        "CALLBACKS": [f"      external {n}" for n, _ in functions if not n.endswith("_C")],
        "F08_CALLBACKS": [f"procedure({interface}) :: {name}" for name, interface in functions],
    }


def handle_parts(handles: list[str]) -> dict[str, list[str]]:
    comparisons = [
        (f"{handle.removeprefix('MPI_').lower()}_{word}", handle, operator)
        for handle in handles
        for word, operator in (("equal", "=="), ("unequal", "/="))
    ]
    return {
        "TYPES": [f"type, bind(C) :: {name}\n  integer :: MPI_VAL\nend type" for name in handles],
        "OPERATORS": [
            f"private :: {name}\ninterface operator({operator})\n  procedure {name}\nend interface"
            for name, _, operator in comparisons
        ],
        "COMPARISONS": [
            COMPARISON.format(name=name, handle=handle, operator=operator)
            for name, handle, operator in comparisons
        ],
    }


def interface_body(routine: Routine, name: str) -> str:
    names = [argument.name for argument in routine.dummies]
    lines = [argument.form["fortran"] for argument in routine.dummies]
    unchecked = (argument.name for argument in routine.dummies if "unchecked" in argument.form)
    lines += [f"{directive} {each}" for each in unchecked for directive in UNCHECKED]
    if routine.has_ierror:
        names.append("ierror")
        lines.append(f"integer{', optional, intent(out)' * (routine.style == 'f08')} :: ierror")
    if routine.style == "mpi":  # older programs expect an output that MPI skips to keep its value
        lines = [re.sub(r", intent\((in)?out\)", "", line) for line in lines]
    sort = f"{fortran_type(routine.result, 'mpi')} function" if routine.result else "subroutine"
    return "\n  ".join([f"{sort} {name}({', '.join(names)})", "import", *lines]) + "\nend"


def declare_specific(routine: Routine) -> str:
    name = routine.specific_name
    body = interface_body(routine, name)
    return f"interface\n{body}\nend interface\nprocedure({name}) :: P{name}"


def generic_name(routine: Routine) -> str:
    return routine.procedure.name if "large_by_name" in routine.traits else routine.base_name


def declare_generics(routines: list[Routine]) -> list[str]:
    renamed = sorted((r for r in routines if r.specific_name != r.base_name), key=generic_name)
    families = [(name, list(family)) for name, family in groupby(renamed, generic_name)]
    return [
        f"interface {to}{name}\n  procedure "
        + ", ".join(to + routine.specific_name for routine in family)
        + "\nend interface"
        for name, family in families
        for to in ("", "P")
    ]


def procedure_parts(
    mpi: list[Routine], f08: list[Routine], callbacks: list[Routine]
) -> dict[str, list[str]]:
    """The mpi module renames where it can: a generic would refuse a(i) for an array."""
    overloaded = [routine for routine in mpi if "large_in_mpi" in routine.traits]
    renamed = [r for r in mpi if r.specific_name != r.base_name and r not in overloaded]
    return {
        "RENAMED_SPECIFICS": list(map(declare_specific, renamed)),
        "RENAMES": [
            f"use tutti_mpi_specifics, only: {to}{r.base_name} => {to}{r.specific_name}, "
            f"{to}{r.specific_name}"
            for r in renamed
            for to in ("", "P")
        ],
        "PROCEDURES": [declare_specific(r) for r in mpi if r not in renamed]
        + declare_generics(overloaded),
        "F08_PROCEDURES": [*map(declare_specific, f08), *declare_generics(f08)],
        "F08_INTERFACES": [interface_body(r, r.procedure.name) for r in callbacks],
    }
