"""C types that can make random values of themselves, spell them in C, and list what can be asked about them."""
from abc import ABC, abstractmethod
from dataclasses import dataclass
from random import Random
from typing import Any, Iterator

# A number, a string, or a list with one value for each member or element.
Value = Any


@dataclass
class Leaf:
    """An expression that gives one scalar, and the indexes that lead to it within its variable's value."""
    expression: str
    type: "Scalar"
    path: tuple[int, ...] = ()

    def value_in(self, value: Value) -> Value:
        for index in self.path:
            value = value[index]
        return value


class Objects:
    """Globals for pointers to point to. Nothing writes to them, so they hold their values at every instruction."""

    def __init__(self) -> None:
        self.definitions: list[str] = []

    def define(self, kind: "Type", value: Value, storage: str = "") -> str:
        initializer = kind.initializer(value, self)
        name = f"object{len(self.definitions)}"
        self.definitions.append(f"{storage}{kind.declare(name)} = {initializer};")
        return name


class Type(ABC):
    name: str

    def declare(self, variable: str) -> str:
        return f"{self.name} {variable}"

    @abstractmethod
    def sample(self, rng: Random) -> Value: ...

    @abstractmethod
    def initializer(self, value: Value, objects: Objects) -> str: ...

    @abstractmethod
    def leaves(self, expression: str, path: tuple[int, ...] = ()) -> Iterator[Leaf]: ...


class Scalar(Type):
    def leaves(self, expression: str, path: tuple[int, ...] = ()) -> Iterator[Leaf]:
        yield Leaf(expression, self, path)

    def shown(self, value: Value) -> Value:
        """The value as probectl's JSON has it."""
        return value


@dataclass
class Integer(Scalar):
    name: str
    bits: int
    signed: bool

    def wrap(self, value: int) -> int:
        value &= (1 << self.bits) - 1
        return value - (1 << self.bits) if self.signed and value >> (self.bits - 1) else value

    def sample(self, rng: Random) -> int:
        top = 1 << (self.bits - 1)
        candidates = [rng.getrandbits(self.bits), rng.randint(-100, 100), top, top - 1]
        return self.wrap(rng.choices(candidates, [6, 4, 1, 1])[0])

    def initializer(self, value: Value, objects: Objects) -> str:
        return f"({self.name}){value if abs(value) < 1 << 31 else hex(value % (1 << 64))}"


class Bitfield(Integer):
    def declare(self, variable: str) -> str:
        return f"{self.name} {variable} : {self.bits}"


class Bool(Scalar):
    name = "_Bool"

    def sample(self, rng: Random) -> int:
        return rng.randrange(2)

    def initializer(self, value: Value, objects: Objects) -> str:
        return f"(_Bool){value}"

    def shown(self, value: Value) -> Value:
        return bool(value) if value in (0, 1) else value


@dataclass
class Enum(Scalar):
    name: str
    names: dict[int, str]

    def definition(self) -> str:
        return f"{self.name} {{ {', '.join(f'{name} = {value}' for value, name in self.names.items())} }};"

    def sample(self, rng: Random) -> int:
        return rng.choice(list(self.names))

    def initializer(self, value: Value, objects: Objects) -> str:
        return self.names[value]

    def shown(self, value: Value) -> Value:
        return self.names.get(INT.wrap(value), value)


@dataclass
class Float(Scalar):
    name: str

    def sample(self, rng: Random) -> float:
        # Exact in a float, and in six decimal digits.
        return rng.randint(-3999, 3999) / 4

    def initializer(self, value: Value, objects: Objects) -> str:
        return f"({self.name}){value}"


class String(Scalar):
    name = "const char *"

    def sample(self, rng: Random) -> str:
        return "".join(rng.choices("abcdefghijklmnopqrstuvwxyz0123456789", k=rng.randint(1, 20)))

    def initializer(self, value: Value, objects: Objects) -> str:
        return f'"{value}"'


@dataclass
class Array(Type):
    element: Type
    length: int

    def declare(self, variable: str) -> str:
        return self.element.declare(f"{variable}[{self.length}]")

    def sample(self, rng: Random) -> Value:
        return [self.element.sample(rng) for _ in range(self.length)]

    def initializer(self, value: Value, objects: Objects) -> str:
        return f"{{ {', '.join(self.element.initializer(item, objects) for item in value)} }}"

    def leaves(self, expression: str, path: tuple[int, ...] = ()) -> Iterator[Leaf]:
        for index in range(self.length):
            yield from self.element.leaves(f"{expression}[{index}]", (*path, index))


@dataclass
class Struct(Type):
    name: str
    members: list[Type]
    packed: bool

    def definition(self) -> str:
        members = " ".join(f"{member.declare(f'm{index}')};" for index, member in enumerate(self.members))
        return f"{self.name} {{ {members} }}{' __attribute__((packed))' if self.packed else ''};"

    def sample(self, rng: Random) -> Value:
        return [member.sample(rng) for member in self.members]

    def initializer(self, value: Value, objects: Objects) -> str:
        return f"{{ {', '.join(member.initializer(item, objects) for member, item in zip(self.members, value))} }}"

    def leaves(self, expression: str, path: tuple[int, ...] = (), access: str = ".") -> Iterator[Leaf]:
        for index, member in enumerate(self.members):
            yield from member.leaves(f"{expression}{access}m{index}", (*path, index))


class Pointer(Type):
    """Its value is that of what it points to: an address is not known by construction."""

    def __init__(self, target: Type) -> None:
        self.target = target
        self.name = f"{target.name} *"

    def sample(self, rng: Random) -> Value:
        return self.target.sample(rng)

    def initializer(self, value: Value, objects: Objects) -> str:
        return "&" + objects.define(self.target, value)

    def leaves(self, expression: str, path: tuple[int, ...] = ()) -> Iterator[Leaf]:
        if isinstance(self.target, Struct):
            return self.target.leaves(expression, path, "->")
        return self.target.leaves(f"{expression}[0]", path)


INT = Integer("int", 32, True)
LONG = Integer("long", 64, True)
UNSIGNED_LONG = Integer("unsigned long", 64, False)
INTEGERS = [Integer("signed char", 8, True), Integer("unsigned char", 8, False), Integer("short", 16, True),
            Integer("unsigned short", 16, False), INT, Integer("unsigned", 32, False), LONG, UNSIGNED_LONG]


class TypePool:
    """The enums and structs of one program."""

    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.enums = [self._new_enum(number) for number in range(2)]
        self.structs: list[Struct] = []
        for number in range(5):
            members = [self._member() for _ in range(rng.choice([1, 2, 2, 3, 4, 6]))]
            self.structs.append(Struct(f"struct s{number}", members, packed=rng.random() < 0.15))

    def definitions(self) -> list[str]:
        return [enum.definition() for enum in self.enums] + [struct.definition() for struct in self.structs]

    def _new_enum(self, number: int) -> Enum:
        values = self.rng.sample(range(self.rng.choice([-20, 0]), 300), 4)
        return Enum(f"enum e{number}", {value: f"E{number}_{letter}" for value, letter in zip(values, "ABCD")})

    def integer(self) -> Integer:
        return self.rng.choice(INTEGERS)

    def scalar(self) -> Scalar:
        rng = self.rng
        kinds = [self.integer(), Bool(), rng.choice(self.enums), String(), Float(rng.choice(["float", "double"]))]
        return rng.choices(kinds, [14, 1, 2, 2, 1])[0]

    def _member(self) -> Type:
        rng, base = self.rng, self.integer()
        kinds: list[Type] = [self.scalar(), Bitfield(base.name, rng.randint(2, base.bits - 1), base.signed),
                             Array(rng.choice(INTEGERS[2:]), rng.randint(2, 3))]
        if self.structs:
            kinds += [rng.choice(self.structs), Pointer(rng.choice(self.structs))]
        return rng.choices(kinds, [10, 5, 1, 1, 1][:len(kinds)])[0]

    def parameter(self) -> Type:
        struct = self.rng.choice(self.structs)
        kinds = [self.scalar(), Pointer(self.rng.choice(INTEGERS[2:])), Pointer(struct), struct]
        return self.rng.choices(kinds, [14, 1, 3, 2])[0]
