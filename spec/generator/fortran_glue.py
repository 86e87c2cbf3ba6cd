"""Writes the C functions that Fortran calls: each converts its arguments and calls C's MPI."""

import re

from fortran_tables import Routine
from header import declare

HEADING = '/* Generated from spec/. */\n#include "glue.h"\n'


def field(routine: Routine, key: str) -> list[str]:
    """The arguments' texts for one step, with those that several share given once."""
    passed = {argument.name: argument.form.get("pass", "") for argument in routine.arguments}
    texts = (argument.form[key] for argument in routine.arguments if key in argument.form)
    mention = re.compile(r"\$passed\((\w+)\)")
    return [mention.sub(lambda found: passed[found[1]], text) for text in dict.fromkeys(texts)]


def parameters(routine: Routine) -> list[tuple[str, str]]:
    """Types and names. gfortran passes the lengths of strings after all else."""
    strings = [a for a in routine.dummies if a.form["fortran"].startswith("character")]
    return [
        *((argument.form["takes"], argument.name) for argument in routine.dummies),
        *([("int *", "ierror")] if routine.has_ierror else []),
        *(("size_t", f"{argument.name}_length") for argument in strings),
    ]


def error_owner(routine: Routine) -> str:
    inputs = (argument for argument in routine.arguments if "local" not in argument.form)
    holders = [argument for argument in inputs if argument.name in ("comm", "win", "fh")]
    return holders[0].form["pass"] if holders else "NULL"


def body(routine: Routine, function: str) -> list[str]:
    passed = ", ".join(a.form["pass"] for a in routine.arguments if "pass" in a.form)
    call = f"{function}({passed})"
    if not routine.has_ierror:
        return [f"return {call}" if routine.result else call]
    if preparations := field(routine, "prepare"):
        refusal = f'refuse("{routine.procedure.name}", {error_owner(routine)}, error)'
        first = " ?: ".join(f"({text})" for text in preparations)
        run = [f"int error = {first}", f"error = error ? {refusal} : {call}"]
    else:
        run = [f"int error = {call}"]
    return [
        *field(routine, "shared"),
        *field(routine, "local"),
        *run,
        *field(routine, "end"),
        *(f"if (!error) {{ {text}; }}" for text in field(routine, "store")),
        *field(routine, "always"),
        "if (ierror) *ierror = error",
    ]


def define(head: str, declared: list[tuple[str, str]], statements: list[str]) -> str:
    listed = ", ".join(declare(*parameter) for parameter in declared) or "void"
    return f"{head}({listed}) {{\n" + "".join(f"    {text};\n" for text in statements) + "}\n"


def own_function(routine: Routine) -> str | None:
    name = "fortran" + routine.procedure.name.removeprefix("MPI").lower()
    return name if "own_function" in routine.traits else None


def write_direct(routine: Routine, function: str, symbols: list[str]) -> str:
    """One function, under each symbol and its profiling form."""
    symbol, *aliases = [*symbols, *(f"p{each}" for each in symbols)]
    head = f"EXPORTED {routine.result or 'void'} {symbol}"
    text = define(head, parameters(routine), body(routine, function))
    return text + "".join(f"ALIAS({alias}, {symbol});\n" for alias in aliases)


def write_function(routine: Routine, symbols: list[str]) -> str:
    """MPI_X calls C's MPI_X and PMPI_X calls C's PMPI_X, so that a tool sees each call once."""
    if function := own_function(routine):
        return write_direct(routine, function, symbols)
    name, result, declared = routine.procedure.name, routine.result or "void", parameters(routine)
    symbol, *aliases = symbols
    callee = (f"__typeof__({name}) *", "call")
    text = define(f"SHARED {result} do_{symbol}", [*declared, callee], body(routine, "call"))
    for to in ("", "p"):
        passed = ", ".join([*(each for _, each in declared), f"{to.upper()}{name}"])
        statement = f"{'return ' if routine.result else ''}do_{symbol}({passed})"
        text += define(f"EXPORTED {result} {to}{symbol}", declared, [statement])
        text += "".join(f"ALIAS({to}{alias}, {to}{symbol});\n" for alias in aliases)
    return text


def write_glue(routines: list[Routine]) -> str:
    """Styles that pass a procedure's arguments alike share one function."""
    by_symbol = {f"{routine.specific_name.lower()}_": routine for routine in routines}
    alike: dict[str, list[str]] = {}
    for symbol, routine in by_symbol.items():
        key = define(routine.procedure.name, parameters(routine), body(routine, ""))
        alike.setdefault(key, []).append(symbol)
    functions = (write_function(by_symbol[symbols[0]], symbols) for symbols in alike.values())
    warnings = (
        f'REMOVED({symbol}, {routine.procedure.name}, {routine.procedure.fields["removed"]});'
        for symbol, routine in by_symbol.items()
        if "removed" in routine.procedure.fields
    )
    return "\n".join([HEADING, *functions, *warnings, ""])
