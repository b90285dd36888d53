"""Run by gdb's own Python: turns gdb-questions.json into gdb-answers.json."""
import importlib
import json
from pathlib import Path
from typing import Any

gdb: Any = importlib.import_module("gdb")


def evaluate(expression: str) -> tuple[Any, str]:
    """A value, or the reason why there is none."""
    try:
        value = gdb.parse_and_eval(expression)
        if value.is_optimized_out:
            return None, "optimized out"
        code = value.type.strip_typedefs().code
        if code == gdb.TYPE_CODE_PTR:
            return value.string(), ""
        return float(value) if code == gdb.TYPE_CODE_FLT else int(value), ""
    except gdb.error as error:
        return None, str(error)
    except UnicodeError:
        return "<not text>", ""


def set_breakpoint(place: str) -> Any:
    """Given a line without code, gdb moves on to another and says so: that counts as declining."""
    try:
        breakpoint_ = gdb.Breakpoint(place)
    except gdb.error:
        return None
    line = place.partition(":")[2]
    if breakpoint_.pending or (line and all(str(at.source[1]) != line for at in breakpoint_.locations)):
        breakpoint_.delete()
        return None
    return breakpoint_


def main() -> None:
    asked = json.loads(Path("gdb-questions.json").read_text())
    breakpoints = [set_breakpoint(place) for place, _ in asked]
    hits: list[Any] = [[] if breakpoint_ else None for breakpoint_ in breakpoints]
    gdb.execute("run")
    while gdb.selected_inferior().pid:
        for breakpoint_, (_, expressions), seen in zip(breakpoints, asked, hits):
            if breakpoint_ and breakpoint_.hit_count > len(seen):
                seen.append([evaluate(expression) for expression in expressions])
        gdb.execute("continue", to_string=True)
    Path("gdb-answers.json").write_text(json.dumps(hits))


if __name__ == "__main__":
    main()
