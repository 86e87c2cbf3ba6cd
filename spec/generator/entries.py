"""Writes the entry points: each checks and converts its arguments, then calls the library."""

import re
from collections.abc import Callable

from checking import Checking, checked_form, of_kinds
from header import declare, signature
from tables import Parameter, Procedure
from timing import Timing, is_timed, twin_name, write_twin


def raw_name(parameter: Parameter) -> str:
    """A converted parameter leaves its plain name to the local variable."""
    return f"{parameter.name}_raw" if "local" in parameter.kind else parameter.name


def expand(parameter: Parameter, key: str, procedure: Procedure) -> str:
    text = parameter.kind.get(key, "").replace("$name", parameter.name)
    return text.replace("$raw", raw_name(parameter)).replace("$large", is_large(procedure))


def is_large(procedure: Procedure) -> str:
    return str(procedure.large).lower()


def checking_order(procedure: Procedure) -> list[Parameter]:
    """The error handler's owner first, and each parameter after those that its check mentions."""
    ordered: list[Parameter] = []
    seen: set[str] = set()

    def visit(parameter: Parameter) -> None:
        if parameter.name in seen:
            return
        seen.add(parameter.name)
        text = f"{parameter.condition} {expand(parameter, 'check', procedure)}"
        mentioned = re.findall(r'(?<![\w."])(?<!->)\w+', text)
        for other in procedure.parameters:
            if other.name in mentioned:
                visit(other)
        ordered.append(parameter)

    for parameter in sorted(procedure.parameters, key=lambda p: "owner" not in p.kind):
        visit(parameter)
    return ordered


def steps(procedure: Procedure, parameters: list[Parameter], key: str, form: str) -> list[str]:
    """One statement for each parameter whose kind has the field `key`."""
    return [
        f"if (!error{f' && ({p.condition})' if p.condition else ''}) "
        + form.format(expand(p, key, procedure))
        for p in parameters
        if key in p.kind
    ]


def owner(procedure: Procedure) -> Parameter | None:
    return next((p for p in procedure.parameters if "owner" in p.kind), None)


def finish(procedure: Procedure, comm: str) -> str:
    if "tool" in procedure.fields:
        return "return tool_code_for(error);"
    return f'return unlikely(error) ? error_raise("{procedure.name}", {comm}, error) : MPI_SUCCESS;'


def check_state(procedure: Procedure) -> str:
    if "anytime" in procedure.fields:
        return "MPI_SUCCESS"
    return "tool_check_started()" if "tool" in procedure.fields else "call_check_running()"


def begin(procedure: Procedure, has_variant: bool) -> list[str]:
    if not is_timed(procedure):
        return [f"int error = {check_state(procedure)};"]
    if has_variant:
        turn = f"if (call_needs_variant(&error)) RETURN_FROM({pass_on(procedure, variant_name)});"
    else:
        turn = f"if (call_needs_timing(&error)) return {pass_on(procedure, twin_name)};"
    return ["int error = MPI_SUCCESS;", turn]


def variant_name(procedure: Procedure) -> str:
    return f"checked_{procedure.name}"


def pass_on(procedure: Procedure, name_of: Callable[[Procedure], str]) -> str:
    return f"{name_of(procedure)}({', '.join(map(raw_name, procedure.parameters))})"


def body(procedure: Procedure, beginning: list[str], made: list[Parameter]) -> list[str]:
    fields = {k: v.replace("$large", is_large(procedure)) for k, v in procedure.fields.items()}
    if "value" in fields:
        return [f"return {fields['value']};"]
    parameters = procedure.parameters
    locals_ = [p for p in parameters if "local" in p.kind]
    holder = owner(procedure)
    comm = (expand(holder, "raises_on", procedure) or holder.name) if holder else "NULL"
    return [
        *(["tables_lock();"] if "locked" in fields else []),
        *beginning,
        *(f"{declare(p.kind['local'], p.name)} = {{0}};" for p in locals_),
        *steps(procedure, checking_order(procedure), "check", "error = {};"),
        *([f"if (!error) {{ {fields['before']}; }}"] if "before" in fields else []),
        *([f"if (!error) error = {fields['call']};"] if "call" in fields else []),
        *([f"if (!error) {{ {fields['do']}; }}"] if "do" in fields else []),
        *steps(procedure, parameters, "publish", "error = {};"),
        *steps(procedure, parameters, "store", "{};"),
        *(expand(p, "cleanup", procedure) + ";" for p in parameters if "cleanup" in p.kind),
        *(["tables_unlock();"] if "locked" in fields else []),
        *(f"if (unlikely(settings.check) && !error && {name}) leaks_note((handle_t)*{name});"
          for name in map(raw_name, made)),
        finish(procedure, comm),
    ]


def entry_name(procedure: Procedure) -> str:
    return f"tutti_{procedure.name}"


def write_function(procedure: Procedure, name: str, lines: list[str]) -> str:
    statements = "".join(f"    {line}\n" for line in lines)
    return f"{signature(procedure, name, raw_name)} {{\n{statements}}}\n"


def write_variant(checked: Procedure, checking: Checking) -> str:
    """A job that is only profiled passes through it too, so that entry points have one test."""
    beginning = [
        "int error = MPI_SUCCESS;",
        f"if (!settings.check || call_needs_timing(&error)) return {pass_on(checked, twin_name)};",
    ]
    lines = body(checked, beginning, of_kinds(checked, checking.made + checking.made_often))
    return f"static NOINLINE {write_function(checked, variant_name(checked), lines)}"


def write_entry(procedure: Procedure, timing: Timing, checking: Checking) -> str:
    """Both exported names are weak, so that a foreign ABI's library can give them to its own."""
    entry = entry_name(procedure)
    checked = checked_form(checking, procedure) if is_timed(procedure) else None
    made = [] if checked else of_kinds(procedure, checking.made)
    lines = body(procedure, begin(procedure, bool(checked)), made)
    twin = write_twin(timing, procedure, entry) if is_timed(procedure) else ""
    variant = write_variant(checked, checking) if checked else ""
    return twin + variant + write_function(procedure, entry, lines) + "".join(
        f'EXPORTED __typeof__({name}) {name} __attribute__((weak, alias("{entry}")));\n'
        for name in (procedure.name, f"P{procedure.name}")
    )


def write_chapter(
    name: str, procedures: list[Procedure], includes: list[str], timing: Timing, checking: Checking
) -> str:
    lines = [f"/* Generated from spec/interface/{name}.txt. */"]
    lines += [f'#include "{header}"' for header in ["api/arguments.h", "api/checking.h", *includes]]
    return "\n".join([*lines, "", *(write_entry(it, timing, checking) for it in procedures)])
