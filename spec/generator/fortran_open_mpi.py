"""Writes the C behind Open MPI's Fortran interfaces. All three pass arguments as mpif.h does."""

from dataclasses import replace

from foreign import HANDLES, Abi
from fortran_glue import HEADING, own_function, write_direct
from fortran_tables import Routine, Rules
from tables import Interface, Procedure

# bindings/open_mpi/fortran/modules.c defines these.
WRITTEN = ("mpi_sizeof_", "mpi_sizeof_f08_", "mpi_buffer_detach_f08_")


def symbols_of(abi: Abi, routine: Routine) -> list[str]:
    procedure = routine.procedure
    names = [procedure.name.lower()]
    if abi.has("also_mpix", procedure):
        names.append(names[0].replace("mpi_", "mpix_"))
    gives_pointer = any(argument.name == "baseptr" for argument in routine.arguments)
    has_f08 = "removed" not in procedure.fields and "no_f08_form" not in routine.traits
    suffixes = ["_", *["_f08_"] * has_f08, *["_cptr_"] * gives_pointer]
    return [name + end for name in names for end in suffixes if name + end not in WRITTEN]


def write_handles(abi: Abi) -> list[str]:
    """mpi_f08 has a variable for each predefined handle, under another name in each version."""
    return [
        f"EXPORTED const int {symbol} = {row['value']};"
        for row in abi.constants
        if row["family"] in HANDLES and (name := row["name"].lower()).startswith("mpi_")
        for symbol in (f"ompi_f08_{name.removesuffix('_t')}", f"__mpi_f08_types_MOD_{name}")
    ]


def widen(procedure: Procedure) -> Procedure:
    twin = replace(procedure, large=True)
    parameters = [replace(p, kind=p.kind | {"c": twin.c_type(p)}) for p in procedure.parameters]
    return replace(procedure, parameters=parameters)


def write_open_mpi(interface: Interface, rules: Rules, abi: Abi) -> str:
    """As in Open MPI, a tool in C sees no Fortran call, for its own Fortran wrappers do."""
    procedures = [p for chapter in interface.chapters.values() for p in chapter]
    present = [p for p in procedures + rules.own_procedures if not abi.has("absent", p)]
    # One symbol serves mpif.h and the mpi module, which declares these counts as large.
    present = [widen(p) if abi.has("large", p) else p for p in present]
    functions = [
        write_direct(routine, own_function(routine) or f"foreign_{routine.procedure.name}", symbols)
        for routine in rules.routines(present, "mpif")
        if (symbols := symbols_of(abi, routine))
    ]
    return "\n".join([HEADING, *functions, *write_handles(abi), ""])
