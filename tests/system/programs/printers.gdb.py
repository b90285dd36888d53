"""Writes seen.json: `*this` at the first hit of each address in addresses.json, as gdb's printers show it."""
import itertools
import json
import re
import sys

import gdb

MOST_ELEMENTS = 32


def of_printer(printer):
    hint = printer.display_hint() if hasattr(printer, "display_hint") else None
    if hint == "string":
        text = printer.to_string()
        return text.value().string(errors="replace", length=text.length) if text.length else ""
    if not hasattr(printer, "children"):
        return None
    is_map = hint == "map"
    children = list(itertools.islice(printer.children(), MOST_ELEMENTS * (2 if is_map else 1)))
    values = [plain(value) if isinstance(value, gdb.Value) else value for _, value in children]
    if is_map:
        return [values[i:i + 2] for i in range(0, len(values), 2)]
    return values if all(name.startswith("[") for name, _ in children) else None


def plain(value):
    """None stands for what is not compared."""
    kind = value.type.strip_typedefs()
    printer = gdb.default_visualizer(value)
    if printer:
        return of_printer(printer)
    if kind.code == gdb.TYPE_CODE_STRUCT:
        members = {}
        for field in kind.fields():
            if field.is_base_class:
                members = {**(plain(value[field]) or {}), **members}
            elif field.name and hasattr(field, "bitpos") and not field.artificial:
                members[field.name] = plain(value[field])
        return members
    if kind.code == gdb.TYPE_CODE_BOOL:
        return bool(value)
    return int(value) if kind.code == gdb.TYPE_CODE_INT else None


# gdb loads them by itself only for the shared libstdc++.
sys.path.append("/usr/share/gcc/python")
__import__("libstdcxx.v6").v6.register_libstdcxx_printers(None)
seen = {}
gdb.execute("starti")
start = int(re.search("0x[0-9a-f]+", gdb.execute("info proc mappings", to_string=True))[0], 16)
names = {start + int(address, 16): name for name, address in json.load(open("addresses.json")).items()}
for address in names:
    gdb.Breakpoint(f"*{address}", temporary=True)
while len(seen) < len(names):
    gdb.execute("continue")
    frame = gdb.selected_frame()
    while frame.type() == gdb.INLINE_FRAME:
        frame = frame.older()
    try:
        it = frame.read_var("this").dereference()
        seen[names[frame.pc()]] = plain(it.cast(it.dynamic_type))
    except (gdb.error, ValueError):
        seen[names[frame.pc()]] = None
json.dump(seen, open("seen.json", "w"))
