"""What an arm64 instruction does, going by objdump's text of it alone."""
import re
from dataclasses import dataclass

NEXT, CALL, JUMP, BRANCH, RETURN, STOP = range(6)
FLOWS = ((CALL, r"bl|blr(a[ab]z?)?"), (JUMP, r"b|br(a[ab]z?)?"), (BRANCH, r"bc?\..*|[ct]bn?z"),
         (RETURN, r"ret(a[ab])?"), (STOP, r"udf|brk|hlt|dcps.|eret.*|tcancel"))
ATOMIC = r"(ld|st)(add|clr|eor|set|[su]max|[su]min)a?l?[bh]?|swpa?l?[bh]?"
ONLY_READS = "f?c?cm[pn]e?|cmpp|tst|st.*|prfu?m|msr|dc|ic|at|tlbi|sys|wf[ei]t|gcsss1|gcspushm"
SIZES = {"b": 1, "h": 2, "s": 4, "w": 4, "d": 8, "x": 8, "q": 16}


def registers_in(text):
    """By probectl's names. A range of vectors may wrap around."""
    names = {"sp"} if re.search(r"\bw?sp\b", text) else set()
    names |= {f"x{number}" for number in re.findall(r"\b[wx](\d+)\b", text)}
    names |= {f"v{number}" for number in re.findall(r"\b[bhsdqv](\d+)\b", text)}
    for first, last in re.findall(r"v(\d+)\.\w+-v(\d+)", text):
        names |= {f"v{(int(first) + i) % 32}" for i in range((int(last) - int(first)) % 32)}
    return names


@dataclass
class Listed:
    address: int
    word: int
    name: str
    text: str

    def is_(self, pattern):
        return bool(re.fullmatch(pattern, self.name))

    @property
    def operands(self):
        """Without the address that a branch or a literal has."""
        parts = re.findall(r"\[.*?\]!?|(?:\{.*?\}|[^, ][^,\[]*)(?:\[\d+\])?", self.text)
        return parts[:-1] if self.target is not None else parts

    @property
    def flow(self):
        return next((flow for flow, pattern in FLOWS if self.is_(pattern)), NEXT)

    @property
    def target(self):
        is_literal = self.is_("ldr|ldrsw|prfm") and "[" not in self.text
        if (is_literal or self.is_(r"b|bl|bc?\..*|[ct]bn?z|adrp?")) and not self.is_scalable:
            return int(self.text.split()[-1], 16)

    @property
    def is_scalable(self):
        return self.word >> 25 & 15 == 2

    @property
    def bracket(self):
        return next((operand for operand in self.operands if operand.startswith("[")), "")

    @property
    def accesses(self):
        """Whether it reads memory, and whether it writes it."""
        if self.is_(f"{ATOMIC}|cas.*|svc|hvc|smc|cpy.*"):
            return True, True
        zeroes = self.name == "dc" and "zva" in self.text
        return self.is_("ld.*"), self.is_("st.*|set[gpme].*") or zeroes

    @property
    def access_size(self):
        first = self.operands[0]
        lanes = re.fullmatch(r"\{v\d+\.(\d*)([bhsd]).*", first)
        if lanes:
            each = 1 if self.is_(r"ld\dr") else int(lanes[1] or 1)
            return len(registers_in(first)) * each * SIZES[lanes[2]]
        if self.is_("st2g|stz2g|stz?g"):
            return 32 if "2" in self.name else 16
        data = self.operands[1] if self.is_("stl?x[rp].?") else first
        narrow = re.search("(b|h|sw)$", self.name)
        size = SIZES[narrow[1][-1]] if narrow else SIZES[data[0]]
        return size * (2 if self.is_("(ld|st)(n|a?x|lx|g)?p(sw)?|casp.*") else 1)

    @property
    def written(self):
        """The general registers and the vectors."""
        operands = self.operands
        base = registers_in(self.bracket.split(",")[0])
        written = base if self.bracket and (self.bracket.endswith("!") or operands[-1] != self.bracket) else set()
        if self.flow == CALL or self.is_("(pac|aut)i[ab](sp|z)|xpaclri"):
            return {"x30"}
        if self.is_("svc|hvc|smc"):
            return {"x0", "x1"}
        if self.is_("(pac|aut)i[ab]1716"):
            return {"x17"}
        if self.is_(ATOMIC):
            return set() if self.name.startswith("st") else registers_in(operands[1])
        if self.is_("ld(n|a?x)?p(sw)?|casp.*"):
            return written | registers_in(" ".join(operands[:2]))
        if self.flow != NEXT or not operands or (self.is_(ONLY_READS) and not self.is_("stl?x[rp].?")):
            return written
        return written | registers_in(operands[0])

    @property
    def read(self):
        """The same, but for a vector that is only added to or partly kept."""
        operands = self.operands
        if self.is_("svc|hvc|smc"):
            return {f"x{number}" for number in range(9)}
        if self.is_("(pac|aut)i[ab]sp|reta[ab]"):
            return {"x30", "sp"}
        if self.is_("(pac|aut)i[ab]z|xpaclri") or (self.name == "ret" and not operands):
            return {"x30"}
        if self.is_("(pac|aut)i[ab]1716"):
            return {"x16", "x17"}
        if self.is_(ATOMIC):
            return registers_in(operands[0] + " " + self.bracket)
        keeps = self.is_(r"movk|bfi|bfxil|bfc|cas.*|ldgm?|(pac|aut)[id]z?[ab]|xpac[id]|chkfeat")
        has_result = self.flow == NEXT and operands and (not self.is_(ONLY_READS) or self.is_("stl?x[rp].?"))
        results = 0 if keeps or not has_result else 2 if self.is_("ld(n|a?x)?p(sw)?") else 1
        return registers_in(" ".join(operands[results:]))


def parse(listing):
    """The instructions that objdump knows. Of those that mean the same at any address, each comes once."""
    seen = {}
    for address, word, name, text in re.findall(r"(?m)^ *(\w+):\t(\w{8}) \t([a-z]\S*)\t?([^/<;\n]*)", listing):
        seen.setdefault((word, text), Listed(int(address, 16), int(word, 16), name, text.strip()))
    return list(seen.values())
