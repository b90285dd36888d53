"""Run by gdb: for each of places.json, writes to seen.json the numbers and strings in scope at its first hit."""
import importlib
import json
from pathlib import Path

gdb = importlib.import_module("gdb")


def plain(value):
    code = value.type.strip_typedefs().code
    if code == gdb.TYPE_CODE_BOOL:
        return bool(value)
    if code == gdb.TYPE_CODE_INT:
        return int(value)
    if value.type.name == "&str" and int(value["length"]) < 200:
        return gdb.selected_inferior().read_memory(int(value["data_ptr"]), int(value["length"])).tobytes().decode()
    return None


def in_scope(frame):
    values, block = {}, frame.block()
    while block:
        for symbol in block:
            if (symbol.is_variable or symbol.is_argument) and symbol.name not in values:
                try:
                    values[symbol.name] = plain(symbol.value(frame))
                except (gdb.error, UnicodeError):
                    values[symbol.name] = None
        block = None if block.function else block.superblock
    return {name: value for name, value in values.items() if value is not None}


class Once(gdb.Breakpoint):
    def stop(self):
        frame = gdb.selected_frame()
        row = frame.find_sal()
        # gdb moves on to another line where it finds no statement, as past a function's prologue.
        if self.location not in seen:
            seen[self.location] = {"line": row.line, "values": in_scope(frame)}
        return False


seen = {}
for place in json.loads(Path("places.json").read_text()):
    Once(place, internal=True)
gdb.execute("run")
Path("seen.json").write_text(json.dumps(seen))
