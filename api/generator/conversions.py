"""Writes conversions.h and .c: how one ABI's constants and handles map to the core's."""

from collections.abc import Iterable, Iterator

from .model import NOTICE, Api, Constant, Group, Handle


def permutation(mapping: dict[int, int]) -> dict[int, int]:
    """Complete a mapping, so that no unnamed value can arrive as a named one, and all return."""
    taken, given = set(mapping), set(mapping.values())
    spare = zip(sorted(given - taken), sorted(taken - given), strict=True)
    return {a: b for a, b in (*mapping.items(), *spare) if a != b}


def mapped_values(mapping: dict[int, int]) -> Iterator[str]:
    if changes := permutation(mapping):
        yield f"if (plait_likely(value < {min(changes)} || value > {max(changes)})) return value;"
        yield "switch (value) {"
        yield from (f"case {a}: return {b};" for a, b in sorted(changes.items()))
        yield "default: break;"
        yield "}"
    yield "return value;"


def mapped_flags(mapping: dict[int, int]) -> Iterator[str]:
    changes = permutation(mapping)
    yield f"int flags = value & ~{sum(changes)};"
    yield from (f"if (value & {a}) flags |= {b};" for a, b in changes.items())
    yield "return flags;"


def group_conversions(group: Group) -> Iterator[str]:
    inward = {c.value: c.core_value for c in group.constants if c.core_value is not None}
    outward = {b: a for a, b in inward.items()}
    for suffix, mapping in (("in", inward), ("out", outward)):
        yield f"static inline int abi_{group.name}_{suffix}(int value)\n{{"
        body = mapped_flags(mapping) if group.flags else mapped_values(mapping)
        yield from (f"    {line}" for line in body)
        yield "}\n"


def slot_mask(handle: Handle) -> int:
    """Addresses lie anywhere, and so need more room than numbers if none are to collide."""
    return 3 if len(handle.constants) <= 4 else 511 if handle.by_address else 255


def word(constant: Constant) -> str:
    return f"(abi_word)&{constant.symbol}" if constant.symbol else f"ABI_WORD({constant.value:#x})"


def handle_type(handle: Handle) -> str:
    name, null = handle.name.lower(), handle.constants[0]
    const = "" if handle.by_address else "const "
    numbered = [c.value + 1 for c in handle.constants if c.symbol]
    return f"""\
extern const abi_word abi_{name}_words[], abi_{name}_numbered[];
extern {const}struct abi_predefined abi_predefined_{name}s[];
static const struct abi_handle_type abi_{name}s = {{
    .name = "MPI_{handle.name}",
    .null_name = "MPI_{null.name}",
    .error = PLAIT_ERR_{handle.error},
    .null = {word(null)},
    .base = ABI_WORD({handle.base:#x}),
    .words = abi_{name}_words,
    .numbered = {f"abi_{name}_numbered" if numbered else "NULL"},
    .number_count = {max(numbered, default=0)},
    .predefined = abi_predefined_{name}s,
    .mask = {slot_mask(handle)},
    .pool = &plait_{name}_pool,
    .is_mostly_pooled = {str(len(handle.constants) <= 2).lower()},
}};
"""


def array(declaration: str, members: Iterable[str]) -> Iterator[str]:
    yield f"\n{declaration} = {{"
    yield from (f"    {member}," for member in members)
    yield "};"


def index(handle: Handle, constant: Constant) -> str:
    return "0" if constant is handle.constants[0] else f"PLAIT_{handle.prefix}{constant.name}"


def entry(handle: Handle, constant: Constant) -> str:
    target = f"&plait_predefined_{handle.name.lower()}s[{index(handle, constant)}]"
    return f"{{{word(constant)}, {target}}}"


def handle_tables(handle: Handle) -> Iterator[str]:
    name, mask = handle.name.lower(), slot_mask(handle)
    words = (f"[{index(handle, c)}] = {word(c)}" for c in handle.constants)
    yield from array(f"const abi_word abi_{name}_words[]", words)
    table = f"struct abi_predefined abi_predefined_{name}s[{mask + 1}]"
    if not handle.by_address:
        slots = (
            f"[ABI_HASH({word(c)}) & {mask}] = {entry(handle, c)}" for c in handle.constants[1:]
        )
        yield from array(f"const {table}", slots)
        return
    symbols = [c for c in handle.constants if c.symbol]
    numbered = (f"[{c.value}] = {word(c)}" for c in symbols)
    yield from array(f"const abi_word abi_{name}_numbered[]", numbered)
    yield f"\n{table};"
    yield f"{handle.object_type} {{\n    _Alignas(32) char bytes[{handle.size}];\n}};"
    yield from (f"{handle.object_type} {c.symbol};" for c in symbols)


def unplaced_entries(api: Api) -> Iterator[str]:
    """What the library enters in the tables once the loader has given out addresses."""
    entries = [
        f"{{abi_predefined_{h.name.lower()}s, {slot_mask(h)}, {entry(h, c)}}}"
        for h in api.handles
        for c in h.constants[1:]
        if h.by_address
    ]
    if entries:
        yield from array("const struct abi_unplaced abi_unplaced[]", [*entries, "{0}"])


def render_header(api: Api) -> str:
    types = ", ".join(f"&abi_{handle.name.lower()}s" for handle in api.handles)
    lines = [NOTICE, "#pragma once\n"]
    lines += (line for group in api.groups if group.name for line in group_conversions(group))
    lines += ["#pragma GCC visibility push(hidden)", *map(handle_type, api.handles)]
    lines.append("#pragma GCC visibility pop")
    lines.append(f"#define ABI_HANDLE_TYPES {types}")
    return "\n".join(lines) + "\n"


def render_source(api: Api) -> str:
    lines = [NOTICE, '#include "abi/convert.h"']
    lines += (line for handle in api.handles for line in handle_tables(handle))
    lines += unplaced_entries(api)
    return "\n".join(lines) + "\n"
