"""Run by gdb's own Python: does what gdb-task.json asks, and writes gdb-result.json."""
import importlib
import json
import random
from pathlib import Path
from typing import Any

gdb: Any = importlib.import_module("gdb")
NUMBERS = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_FLT, gdb.TYPE_CODE_ENUM)
MOST_VARIABLES, MOST_IN_MEMORY = 10, 3


def is_number(type_: Any) -> bool:
    return bool(type_.strip_typedefs().code in NUMBERS and type_.sizeof <= 8)


def numbers_behind(symbol: Any) -> list[str]:
    """Addresses differ from build to build, so a pointer is judged by what it leads to."""
    type_, joint = symbol.type.strip_typedefs(), "."
    if type_.code == gdb.TYPE_CODE_PTR:
        type_, joint = type_.target().strip_typedefs(), "->"
        if is_number(type_):
            return [f"*{symbol.name}"]
    fields = type_.fields() if type_.code == gdb.TYPE_CODE_STRUCT else []
    return [f"{symbol.name}{joint}{field.name}" for field in fields
            if field.name and hasattr(field, "bitpos") and is_number(field.type)]


def expressions_at(block: Any, line: int, chance: random.Random) -> list[str]:
    """At a line, or with line 0 at a function's entry."""
    symbols: dict[str, Any] = {}
    while block:
        for symbol in block:
            if symbol.is_argument or (symbol.is_variable and 0 < symbol.line < line):
                symbols.setdefault(symbol.name, symbol)
        block = None if block.function else block.superblock
    variables = [name for name, symbol in symbols.items() if is_number(symbol.type)]
    in_memory = [each for symbol in symbols.values() for each in numbers_behind(symbol)]
    return (chance.sample(variables, min(len(variables), MOST_VARIABLES))
            + chance.sample(in_memory, min(len(in_memory), MOST_IN_MEMORY)))


def function_of(block: Any) -> Any:
    while block and not block.function:
        block = block.superblock
    return block


def survey(task: dict[str, Any]) -> dict[str, list[str]]:
    """Each function and each line of the unoptimised program, with what can be asked there."""
    places: dict[str, list[str]] = {}
    chance = random.Random(task["seed"])
    for address in task["addresses"]:
        row, block = gdb.find_pc_line(address), gdb.block_for_pc(address)
        function = function_of(block)
        if not function or not row.symtab:
            continue
        name = function.function.name.partition("(")[0]
        if name not in places and "<" not in name and "operator" not in name:
            places[name] = expressions_at(function, 0, chance)
        line = f"{Path(row.symtab.filename).name}:{row.line}"
        if line not in places and address != function.start and row.line > function.function.line:
            places[line] = expressions_at(block, row.line, chance)
    return places


def evaluate(expression: str) -> Any:
    try:
        value = gdb.parse_and_eval(expression)
        code = value.type.strip_typedefs().code
        if code == gdb.TYPE_CODE_ENUM and str(value).replace("::", "").isidentifier():
            return str(value).rpartition("::")[2]
        return float(value) if code == gdb.TYPE_CODE_FLT else int(value)
    except gdb.error:
        return None


def set_breakpoint(place: str) -> Any:
    """Given a line without code, gdb moves on to another and says so: that counts as declining."""
    try:
        breakpoint_ = gdb.Breakpoint(place, internal=True)
    except gdb.error:
        return None
    line = place.rpartition(":")[2]
    if breakpoint_.pending or (line.isdigit() and all(str(at.source[1]) != line for at in breakpoint_.locations)):
        breakpoint_.delete()
        return None
    return breakpoint_


def select_frame(place: str) -> bool:
    """Where inlined functions begin together, gdb stops in one of them, whose variables are not the others'."""
    frame = gdb.newest_frame()
    is_line = place.rpartition(":")[2].isdigit()
    while not is_line and frame.name() != place and frame.type() == gdb.INLINE_FRAME:
        frame = frame.older()
    frame.select()
    return is_line or bool(frame.name() == place)


def record(task: dict[str, Any]) -> dict[str, list[list[Any]]]:
    """The first hits of each place that takes a breakpoint."""
    hits: dict[str, list[list[Any]]] = {}
    places = {}
    for place in task["places"]:
        if breakpoint_ := set_breakpoint(place):
            places[breakpoint_.number], hits[place] = place, []
    stopped_at: list[Any] = []
    gdb.events.stop.connect(lambda event: stopped_at.extend(getattr(event, "breakpoints", [])))
    gdb.execute("set breakpoint always-inserted on")
    gdb.execute("run", to_string=True)
    while gdb.selected_inferior().pid:
        while stopped_at:
            breakpoint_ = stopped_at.pop()
            place = places[breakpoint_.number]
            is_there = select_frame(place)
            hits[place].append([evaluate(expression) if is_there else None for expression in task["places"][place]])
            breakpoint_.enabled = len(hits[place]) < task["most_hits"]
        gdb.execute("continue", to_string=True)
    return hits


def main() -> None:
    task = json.loads(Path("gdb-task.json").read_text())
    Path("gdb-result.json").write_text(json.dumps(record(task) if "places" in task else survey(task)))


if __name__ == "__main__":
    main()
