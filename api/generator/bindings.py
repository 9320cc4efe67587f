"""Writes the C functions of one chapter: check, convert, call the core, convert back, raise."""

import re
from collections.abc import Iterator

from . import profile
from .arguments import Argument, convert, first_comm, indent, require
from .calls import number
from .model import NOTICE, Chapter, Function, Parameter

OWNERS = ("win", "file", "session")  # what has an error handler, besides a communicator


def checking_order(function: Function, parameter: Parameter) -> int:
    """First what errors are raised on. An array or a buffer may need the scalars."""
    if parameter is first_comm(function) or parameter.kind.name in OWNERS:
        return 0
    if parameter.kind.name in ("root", "errhandler"):
        return 1
    return 3 if parameter.length is not None or parameter.kind.family == "buffer" else 2


def core_call(function: Function, arguments: dict[str, Argument]) -> str:
    passed = {name: argument.passed for name, argument in arguments.items() if argument.passed}
    if function.form:
        request, info = passed.pop("request", ""), passed.pop("info", "NULL")
        persistent = str(function.form == "persistent").lower()
        form = f"&(struct plait_form){{{request}, {persistent}, {info}}}"
        passed["form"] = form if request else "NULL"
    words = passed | {"...": ", ".join(passed.values()), "LARGE": str(function.large).lower()}
    return re.sub(r"\.\.\.|\w+", lambda word: words.get(word[0], word[0]), function.call)


def raise_call(function: Function) -> str:
    if function.for_tools:
        return "abi_tool_error(error)"
    owners = (p for p in function.parameters if p.kind.name in OWNERS and p.direction != "out")
    owner = next(owners, None)
    kind, target = (owner.kind.name, f"{owner.name}_") if owner else (function.raises, "NULL")
    if kind:
        return f'abi_error_out(plait_{kind}_raise({target}, error, "{function.name}"))'
    if comm := first_comm(function):
        return f'abi_raise({comm.name}_, error, "{function.name}")'
    taken = {p.kind.name for p in function.parameters if p.direction != "out"}
    if taken & {"request", "message"}:
        return f'abi_raise_for_request(error, "{function.name}")'
    if any(p.kind.name == "errhandler" and p.direction == "in" for p in function.parameters):
        return f'abi_error_out(plait_raise_through(errhandler_, error, "{function.name}"))'
    return f'abi_raise(NULL, error, "{function.name}")'


def precondition(function: Function) -> list[str]:
    if function.anytime:
        return []
    if function.for_tools:
        return [require("plait_tools > 0", "PLAIT_T_ERR_NOT_INITIALIZED")]
    condition = "plait_running" if function.in_handler else "plait_takes_any_call"
    return [require(condition, "plait_fail_not_running()")]


def guard(function: Function) -> tuple[str, str]:
    """How the function enters the library, and how it leaves."""
    if function.starts:
        return "bool took_turn = abi_enter_start();", "abi_leave_start(took_turn);"
    if function.query:
        return "bool locked = plait_enter_query();", "plait_leave_query(locked);"
    if function.concurrent:
        return "plait_enter_concurrently();", "plait_leave();"
    return "plait_enter();", "plait_leave();"


def note(function: Function, marks: str = "") -> list[str]:
    """Leave the trail that reports of hangs and crashes follow."""
    if function.query or function.for_tools:
        return []
    return [f"plait_trail_note({number(function.name)}{marks});"]


def work(function: Function, arguments: dict[str, Argument], is_plain: bool) -> Iterator[str]:
    """All that lies between entering and raising. A plain call is known to meet no detour."""
    ordered = sorted(function.parameters, key=lambda p: checking_order(function, p))
    checks = [] if is_plain else precondition(function)
    checks += (line for p in ordered for line in arguments[p.name].checks)
    results = [line for argument in arguments.values() for line in argument.results]
    call = f"error = {core_call(function, arguments)};"

    yield from checks
    yield from [call] if is_plain else profile.around(function, arguments, call)
    yield from (line for argument in arguments.values() for line in argument.after)
    if results:
        yield from ("if (plait_likely(!error)) {", *indent(results), "}")
    if checks:
        yield "done:"
    yield from (line for argument in arguments.values() for line in argument.cleanup)
    yield "if (plait_unlikely(error))"


def variables(arguments: dict[str, Argument]) -> list[str]:
    return [*(line for argument in arguments.values() for line in argument.locals), "int error;"]


def checked_body(function: Function) -> Iterator[str]:
    arguments = {p.name: convert(function, p) for p in function.parameters}
    enter, leave = guard(function)
    yield from variables(arguments)
    # Next to the guard's test of plait_threaded, the note's is free. But a call that may race with
    # MPI_Finalize must be inside first.
    yield from [enter, *note(function)] if function.anytime else [*note(function), enter]
    yield from work(function, arguments, is_plain=False)
    yield f"    error = {raise_call(function)};"
    yield from note(function, " | PLAIT_CALL_LEFT")
    yield leave
    yield "return error;"


def plain_body(function: Function) -> Iterator[str]:
    """A fast function tests once for all that is unusual, and leaves that to its detour."""
    arguments = {p.name: convert(function, p) for p in function.parameters}
    call = number(function.name)
    yield f"if (!abi_enter_plainly({call}))"
    yield f"    return abi_keep_frame(detour_{function.name}({', '.join(arguments)}));"
    yield from variables(arguments)
    yield from work(function, arguments, is_plain=True)
    yield f"    return abi_leave_by_detour({call}, {raise_call(function)});"
    yield f"return abi_leave_plainly({call});"


def refusing_body(function: Function) -> Iterator[str]:
    yield from (f"(void){p.name};" for p in function.parameters)
    if function.refuses:
        yield f"return abi_t_refuse(PLAIT_T_ERR_{function.refuses});"
        return
    comm = first_comm(function)
    handle = comm.name if comm and comm.direction == "in" else "MPI_COMM_NULL"
    yield f'return abi_unsupported({handle}, "{function.name}");'


def body(function: Function) -> Iterator[str]:
    if function.refuses or not function.supported:
        return refusing_body(function)
    if function.returns:
        names = ", ".join(p.name for p in function.parameters)
        return iter([f"return {function.call.replace('...', names)};"])
    return plain_body(function) if function.fast else checked_body(function)


def render(chapter: Chapter) -> str:
    lines = [NOTICE, '#include "abi/binding.h"']
    lines += (f'#include "{header}"' for header in chapter.includes)
    for function in chapter.functions:
        if function.fast:
            lines += ["", f"static PLAIT_NOINLINE {function.prototype('detour_')}"]
            lines += ["{", *indent(checked_body(function)), "}"]
        lines += ["", function.prototype("P"), "{", *indent(body(function)), "}"]
        lines.append(f"ABI_ALIAS({function.name});")
        if older := function.older_name:
            lines += (f"ABI_OLDER_NAME({p}{older}, {function.name});" for p in ("", "P"))
    return "\n".join(lines) + "\n"
