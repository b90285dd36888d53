"""A whole program from a seed: its functions, the calls to them, and the questions with their truth."""
from dataclasses import dataclass
from random import Random

from datatypes import Objects, Pointer, Struct, Type, Value
from questions import Place
from shapes import SHAPES, Unit, random_function
from statements import PRELUDE, Function, Plain, Source, Variables

LAST_WORDS = "finished"


@dataclass
class Program:
    source: str
    places: list[Place]


class Caller:
    """Writes the calls to one function, and runs them for their truth."""

    def __init__(self, unit: Unit, objects: Objects, function: Function, globals_: Variables) -> None:
        self.rng, self.objects, self.function, self.globals = unit.rng, objects, function, globals_
        self.lines: list[str] = []
        # The same constant in every call invites a specialised clone.
        self.constants = {name: kind.sample(self.rng) for name, kind in function.parameters.items()
                          if name != "n" and self.rng.random() < 0.15}

    def make_calls(self) -> list[str]:
        paths = self.rng.sample([1, 2, 3], 3)
        if self.rng.random() < 0.3:
            self._call_in_loop(paths)
        else:
            for n in paths:
                self._call_once(n)
        return self.lines

    def _run(self, n: int) -> Variables:
        values = {name: kind.sample(self.rng) for name, kind in self.function.parameters.items()}
        values.update(self.constants, n=n)
        self.globals["epoch"] += 1
        self.function.call({**self.globals, **values})
        return values

    def _call_once(self, n: int) -> None:
        values = self._run(n)
        self.lines.append("epoch++; KEEP(0);")
        arguments = [self._argument(name, kind, values[name]) for name, kind in self.function.parameters.items()]
        self.lines += [f"sink = {self.function.name}({', '.join(arguments)});", "KEEP(0);"]

    def _argument(self, name: str, kind: Type, value: Value) -> str:
        if isinstance(kind, Pointer) and not self.function.may_be_inlined and self.rng.random() < 0.5:
            # Once its address has escaped, the object is in memory from one KEEP to the next.
            local = f"local{len(self.lines)}"
            initializer = kind.target.initializer(value, self.objects)
            self.lines.append(f"{kind.target.declare(local)} = {initializer}; KEEP(&{local});")
            return f"&{local}"
        if name not in self.constants and (name == "n" or self.rng.random() < 0.7):
            return self._hidden(kind, value)
        return self._literal(kind, value)

    def _literal(self, kind: Type, value: Value) -> str:
        if isinstance(kind, Struct):
            # Not a compound literal: clang 14 can pass one on the stack without ever filling it.
            return self.objects.define(kind, value, "static const ")
        return kind.initializer(value, self.objects)

    def _hidden(self, kind: Type, value: Value) -> str:
        if isinstance(kind, Struct):
            return self.objects.define(kind, value)
        return f"HIDE({kind.name}, {self._literal(kind, value)})"

    def _call_in_loop(self, paths: list[int]) -> None:
        rounds = [self._run(n) for n in paths]
        arguments = []
        for name, kind in self.function.parameters.items():
            if name in self.constants:
                arguments.append(self._literal(kind, self.constants[name]))
                continue
            table = f"{self.function.name}_{name}"
            items = ", ".join(kind.initializer(values[name], self.objects) for values in rounds)
            self.objects.definitions.append(f"{kind.declare(table)}[] = {{ {items} }};")
            arguments.append(f"{table}[round]")
        count = self.rng.choice([f"{len(rounds)}", f"{len(rounds)} * one"])
        self.lines += [f"for (int round = 0; round < {count}; round++) {{", "\tepoch++; KEEP(0);",
                       f"\tsink = {self.function.name}({', '.join(arguments)});", "\tKEEP(0);", "}"]


def generate(seed: int) -> Program:
    rng = Random(seed)
    unit, objects = Unit(rng), Objects()
    globals_: Variables = {name: kind.sample(rng) for name, kind in unit.globals.items()}
    definitions = [f"{kind.declare(name)} = {kind.initializer(globals_[name], objects)};"
                   for name, kind in unit.globals.items()]
    globals_["epoch"] = 0
    callers = {}
    for number, shape in enumerate(rng.sample(list(SHAPES), len(SHAPES))):
        function = random_function(unit, f"f{number}", shape)
        callers[f"call_{function.name}"] = Caller(unit, objects, function, globals_).make_calls()

    source = Source()
    source.add("\n".join([f"/* Generated from seed {seed}. */", PRELUDE, *unit.types.definitions(),
                          *objects.definitions, *definitions, "int epoch;"]))
    for function in unit.functions:
        function.write(source)
    for name, lines in callers.items():
        source.block(f"\nOPAQUE void {name}(void)\n{{", [Plain(line) for line in lines])
    calls = [*(f"{name}();" for name in callers), f'puts("{LAST_WORDS}");', "return 0;"]
    source.block("\nint main(void)\n{", [Plain(line) for line in calls])
    return Program("\n".join(source.lines) + "\n", unit.places)
