"""Reads the `//>` comments of a fixture, and compares hits with them. tests/README.md describes the notation."""
import json
import re
from dataclasses import dataclass, field

import processor
from fixture_matrix import TAGS

FILE_WORDS = {"probe", "variant", "flags", "library", "after", "run", "options", "prints", "says", "counts",
              "matrix", "only"}
PROBE_WORDS = {"hits", "returns", "target", "may-decline"}
REASONS = ("optimized out", "null pointer", "fault", "unreachable")
DIRECTIVE = re.compile(r"//> (?P<indent> *)(?P<word>(?:views\.)?[\w-]+)(?:\[(?P<when>[^]]*)\])?"
                       r"(?P<equals> =)?(?: +(?P<text>.*))?")


@dataclass
class Directive:
    where: str
    word: str
    when: str
    text: str
    is_column: bool
    children: list = field(default_factory=list)

    def applies(self, tags):
        """Blanks mean `and`, commas `or`, and ! `not`."""
        return any(all((tag.lstrip("!") in tags) != tag.startswith("!") for tag in choice.split())
                   for choice in self.when.split(","))


def texts(directives, word, tags):
    return [d.text for d in directives if d.word == word and not d.is_column and d.applies(tags)]


class Fixture:
    def __init__(self, path):
        self.path = path
        self.files = {path.name: []}
        self.markers = {}
        self.directives = []
        self._read()
        self._check_tags()

    def _read(self):
        name = self.path.name
        for number, line in enumerate(self.path.read_text().splitlines(), 1):
            if line.startswith("//> file "):
                name = line.split()[2]
                # Padded, so that a line has the same number there as in the fixture.
                self.files[name] = [""] * number
                continue
            if line.lstrip().startswith("//>"):
                self._add_directive(line.strip(), f"{self.path.name}:{number}")
                line = ""  # or a ;PATTERN would match its own spec
            elif marker := re.search(r"//< (\w+)$", line):
                self.markers[marker[1]] = (name, number)
            self.files[name].append(line)

    def _add_directive(self, line, where):
        match = DIRECTIVE.fullmatch(line)
        if not match:
            raise ValueError(f"{where}: expected '//> WORD[BUILDS] TEXT'")
        directive = Directive(where, match["word"], match["when"] or "", match["text"] or "", bool(match["equals"]))
        if not match["indent"] and directive.word in FILE_WORDS and not directive.is_column:
            self.directives.append(directive)
        elif (match["indent"] and self.directives and self.directives[-1].word == "probe"
              and (directive.is_column or directive.word in PROBE_WORDS)):
            self.directives[-1].children.append(directive)
        else:
            raise ValueError(f"{where}: '{directive.word}' is unknown here; what belongs to a probe is indented")

    def _check_tags(self):
        known = TAGS | {d.text for d in self.directives if d.word == "variant"}
        for directive in (d for parent in self.directives for d in (parent, *parent.children)):
            if unknown := set(re.findall(r"[^\s,!]+", directive.when)) - known:
                raise ValueError(f"{directive.where}: unknown builds {sorted(unknown)}; there are {sorted(known)}")

    def texts(self, word, tags):
        return texts(self.directives, word, tags)

    def variants(self, tags):
        if not tags.issuperset(self.texts("only", tags)):
            return []
        return self.texts("variant", tags) if any(d.word == "variant" for d in self.directives) else [""]

    def checks(self, tags):
        return [Check(d, self._expand(d.text), tags) for d in self.directives if d.word == "probe" and d.applies(tags)]

    def _expand(self, spec):
        spec = re.sub(r"\{%(\d)\}", lambda m: processor.ARGUMENTS[int(m[1]) - 1], spec)
        spec = re.sub(r"\{(\w+)-(\w+)\}", lambda m: str(self.markers[m[1]][1] - self.markers[m[2]][1]), spec)
        return re.sub(r"\{(\w+)\}", lambda m: "%s:%d" % self.markers[m[1]], spec)


@dataclass
class Noted:
    """No value, or only the start of one, with a note that says why."""
    whole: object
    note: str

    def allows(self, got):
        if self.whole is None:
            return got is None
        return isinstance(got, (str, list)) and 0 < len(got) < len(self.whole) and got == self.whole[:len(got)]


class Cut(Noted):
    """Exactly this, with a note that it is not all."""

    def allows(self, got):
        return got == self.whole


class AnyPointer:
    def __repr__(self):
        return "pointer"


class Absent:
    def __repr__(self):
        return "none"


NO_VIEW = Absent()


class Words(dict):
    """In a list of values, any other word stands for itself: an enum's name, or a member's."""

    def __missing__(self, word):
        return word


def parse_values(text):
    words = Words(true=True, false=False, pointer=AnyPointer(), range=range, none=NO_VIEW,
                  null=lambda note: Noted(None, note), truncated=lambda whole: Noted(whole, "truncated"),
                  cut=lambda part: Cut(part, "truncated"))
    return eval(f"[{text}]", {"__builtins__": {}}, words)


def value_of(hit, column):
    if not column.startswith("views."):
        return hit.get("args", {}).get(column, hit.get(column))
    return hit.get("views", {}).get(column.removeprefix("views."), NO_VIEW)


def matches(want, got, path, notes, may_decline):
    if got is None and may_decline:
        return notes.get(path, "").startswith(REASONS)
    if isinstance(want, Noted):
        return want.allows(got) and notes.get(path, "").startswith(want.note)
    if isinstance(want, AnyPointer):
        return isinstance(got, str) and bool(re.fullmatch("0x0*[1-9a-f][0-9a-f]*", got))
    if isinstance(want, dict):
        return (isinstance(got, dict) and want.keys() == got.keys()
                and all(matches(want[key], got[key], f"{path}.{key}", notes, may_decline) for key in want))
    if isinstance(want, list):
        return (isinstance(got, list) and len(want) == len(got)
                and all(matches(item, got[i], f"{path}[{i}]", notes, may_decline) for i, item in enumerate(want)))
    # True == 1 in Python, and JSON may write 2.0 as 2.
    return want == got and (type(want) is type(got) or (type(want), type(got)) == (float, int))


class Check:
    """One spec, and what its hits must hold in one build."""

    def __init__(self, probe, spec, tags):
        self.where = probe.where
        self.spec = spec
        self.as_written = probe.text
        self.type = "call" if spec.split()[0].endswith("()") else "hit"
        self.target = "".join(texts(probe.children, "target", tags)[-1:])
        self.columns = {d.word: parse_values(d.text) for d in probe.children if d.is_column and d.applies(tags)}
        self.args = {name.removeprefix("views.") for name in self.columns}
        if self.type == "call":
            self.args.discard("retval")
        for text in texts(probe.children, "returns", tags):
            self.columns["retval"] = parse_values(text)
        self.declinable = {name for text in texts(probe.children, "may-decline", tags)
                           for name in text.split() or self.columns}
        counts = {len(values) for values in self.columns.values()} | set(map(int, texts(probe.children, "hits", tags)))
        if len(counts) != 1:
            raise ValueError(f"{self.where}: give `hits N`, or lists of values that are equally long")
        self.count = counts.pop()

    def faults(self, hits):
        """What is wrong with these records, in words."""
        if len(hits) != self.count:
            return [f"want {self.count} hits, got {len(hits)}: {json.dumps([hit.get('args') for hit in hits])[:500]}"]
        return [f"hit {i + 1}: {fault}" for i, hit in enumerate(hits) for fault in self._faults_of_hit(i, hit)][:8]

    def declined(self, hits):
        """The names that `may-decline` had to excuse in these records, which have no faults."""
        return {name for name in self.declinable for hit, want in zip(hits, self.columns[name])
                if not matches(want, value_of(hit, name), name, hit.get("notes", {}), False)}

    def _faults_of_hit(self, index, hit):
        args, notes = hit.get("args", {}), hit.get("notes", {})
        if hit["type"] != self.type or args.keys() != self.args:
            yield f"want a {self.type} with {sorted(self.args)}, got a {hit['type']} with {list(args)}"
            return
        for name, values in self.columns.items():
            got = value_of(hit, name)
            if got is NO_VIEW and name in self.declinable and value_of(hit, name.removeprefix("views.")) is None:
                continue
            if not matches(values[index], got, name, notes, name in self.declinable):
                shown = repr(got) if got is NO_VIEW else json.dumps(got)
                yield f"want {name}={values[index]!r:.300}, got {shown:.300}" + (f" {notes}" if notes else "")
