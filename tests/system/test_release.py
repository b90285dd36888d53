"""Runs the commands of each release with today's binary, and finds everything that the release wrote.

A folder formats/release-NAME has a program, config files, and transcripts (*.txt) such as this:

    needs root                             or "needs each engine", to run once with each as $ENGINE
    exact                                  nothing here depends on the run or the compiler
    stored run.jsonl: probectl record ...  a file that the release made with this command, kept in the folder
    $ probectl script run.jsonl            a command for bash, which a backslash continues
    > 0.000264 shop/8360 sell count=3      what it wrote to standard output
    [exit status 3]                        unless that is 0

A transcript runs in a copy of the folder, $HERE, with the program built as shop. $COPY names a copy of the program
for persistent probes, whose group must be this test's alone.
"""
import difflib
import json
import os
import re
import shutil
from dataclasses import dataclass, field

import pytest

import harness
import live
import processor

RELEASE_TO_STORE = os.environ.get("PROBECTL_STORE_RELEASE")
TRANSCRIPTS = sorted((harness.TESTS / "formats").glob(f"release-{RELEASE_TO_STORE or '*'}/*.txt"))

# What depends on the run, the compiler or the C library, and what stands for it in a comparison.
VARYING_TEXT = [
    (r"^ *\d+\.\d{6} (\S+)/\d+ ", r"TIME \1/TID "),
    (r"<[\d.]+(ns|us|ms|s)>$", "<DURATION>"),
    (r"(?<=\w)\+0x[0-9a-f]+", "+OFFSET"),
    (r"0x[0-9a-f]{4,}", "ADDRESS"),  # the program's own numbers are shorter
    (r"-\d+\(%bp\)", "-SLOT(%bp)"),
    (r"\[%bp-\d+\] *", "[%bp-SLOT]"),
    (r"/proc/self/fd/\d+", "/proc/self/fd/N"),
    (r"\b(optimized out|null pointer|fault|unreachable): [^>\n]*", r"\1"),  # only a reason's start is promised
    (r"(^    main\+OFFSET .*\n)(    .*\n)+", r"\1"),  # the callers of main, in a stack
    (r"^shop;.*;main;", "shop;main;"),  # and in a folded one
]
# Of these keys' values only the shape is compared. A key may be qualified by the one that it is under.
VARYING_KEYS = {"ns", "duration_ns", "realtime_ns", "pid", "tid", "ts", "dur", "host", "kernel", "engine", "build_id",
                "stack.offset"}


@dataclass
class Step:
    """A line of a transcript, and for a command what it did."""
    line: str
    output: list = field(default_factory=list)
    status: int = 0

    def __str__(self):
        lines = [self.line, *(f"> {line}" if line else ">" for line in self.output)]
        if self.status:
            lines.append(f"[exit status {self.status}]")
        return "".join(f"{line}\n" for line in lines)


def read_transcript(path):
    steps = []
    for line in path.read_text("utf-8").splitlines():
        if steps and steps[-1].line.endswith("\\"):
            steps[-1].line += f"\n{line}"
        elif line.startswith(">"):
            steps[-1].output.append(line[2:])
        elif status := re.fullmatch(r"\[exit status (\d+)\]", line):
            steps[-1].status = int(status[1])
        else:
            assert re.fullmatch(r"|#.*|\$ .+|stored \S+: .+|needs root|needs each engine|exact", line), path
            steps.append(Step(line))
    return steps


def has_line(transcript, line):
    return line in transcript.read_text("utf-8").splitlines()


class Sandbox:
    """Where a transcript runs. With `has_own_registry`, the folder's run/ stands in for /run."""

    def __init__(self, release, folder, engine, has_own_registry):
        self.release = release
        self.folder = shutil.copytree(release, folder)
        program = harness.compile_file(folder, "shop.c", "-O0", "-Wl,-z,separate-code")  # for long addresses
        self.copy = live.unique("shop")
        status = os.stat(shutil.copy(program, folder / self.copy))
        seconds, nanoseconds = divmod(status.st_mtime_ns, 10**9)
        identity = f"{status.st_dev}:{status.st_ino}:{status.st_size}:{seconds}.{nanoseconds:09}"
        self.placeholders = {"$HERE": str(folder), "$COPY": self.copy, "$IDENTITY": identity}

        (folder / "bin").mkdir()
        (folder / "bin/probectl").symlink_to(harness.probectl_path())
        self.environment = {"PATH": f"{folder}/bin:{os.environ['PATH']}", "COPY": self.copy, "ENGINE": engine or "",
                            "UPROBE_EVENTS": str(harness.uprobe_events()), "DEBUGINFOD_URLS": ""}
        self.prefix = []
        if has_own_registry:
            (folder / "run").mkdir()
            self.prefix = ["unshare", "--mount", "sh", "-c", 'mount --bind run /run && exec "$@"', "-"]

    def run(self, command, status=None):
        return harness.run(*self.prefix, "bash", "-e", "-o", "pipefail", "-c", command, cwd=self.folder,
                           env=self.environment, status=status, input="")

    def with_placeholders(self, text):
        for placeholder, value in self.placeholders.items():
            text = text.replace(value, placeholder)
        return re.sub(r'"host":"[^"]*","kernel":"[^"]*"', '"host":"example","kernel":"6.1.0"', text)

    def store_file(self, name, command):
        self.run(command, status=0)
        (self.release / name).write_text(self.with_placeholders((self.folder / name).read_text("utf-8")), "utf-8")

    def restore_file(self, name):
        text = (self.release / name).read_text("utf-8")
        for placeholder, value in self.placeholders.items():
            text = text.replace(placeholder, value)
        (self.folder / name).write_text(text, "utf-8")

    def remove_events(self):
        """Those that a failed transcript has left."""
        for definition in live.uprobes_with(self.copy):
            live.write_uprobe_events("-" + definition.split()[0][1:])


def masked(text):
    for pattern, replacement in VARYING_TEXT:
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    return text


def shape(value):
    """The JSON type, and for a string whether it is a decimal number."""
    return type(value), isinstance(value, str) and value.isdigit()


def up_to_main(frames):
    symbols = [frame.get("symbol") for frame in frames]
    return frames[:symbols.index("main") + 1] if "main" in symbols else frames


def json_differences(released, today, is_exact, path=()):
    """Yields what `today` lacks of `released`. It may have more keys."""
    where = "".join(f"[{key!r}]" for key in path)
    keys = [key for key in path if isinstance(key, str)]
    may_vary = not is_exact and not VARYING_KEYS.isdisjoint([".".join(keys[-1:]), ".".join(keys[-2:])])
    if isinstance(released, dict) and isinstance(today, dict):
        for key, value in released.items():
            if key in today:
                yield from json_differences(value, today[key], is_exact, (*path, key))
            else:
                yield f"{where} has lost the key {key!r}"
    elif isinstance(released, list) and isinstance(today, list):
        if keys[-1:] == ["stack"] and not is_exact:
            released, today = up_to_main(released), up_to_main(today)
        if len(released) != len(today):
            yield f"{where} had {len(released)} elements, and has {len(today)}"
        for index, pair in enumerate(zip(released, today)):
            yield from json_differences(*pair, is_exact, (*path, index))
    elif shape(released) != shape(today):
        yield f"{where} was {released!r}, and has another shape: {today!r}"
    elif released != today and not may_vary:
        if is_exact or not isinstance(released, str) or masked(released) != masked(today):
            yield f"{where} was {released!r}, and is {today!r}"


def json_values(lines):
    """The values of a JSON document or of JSON Lines, or None for other text."""
    for texts in ["\n".join(lines)], lines:
        try:
            return [json.loads(text) for text in texts]
        except json.JSONDecodeError:
            pass
    return None


def without_notes(values):
    """A run's notes may come and go, and change their words."""
    return [value for value in values if not (isinstance(value, dict) and value.get("type") == "note")]


def differences(released, today, is_exact):
    if released.status != today.status:
        yield f"the exit status was {released.status}, and is {today.status}"
    released_values, todays_values = json_values(released.output), json_values(today.output)
    if released_values and todays_values:
        if not is_exact:
            released_values, todays_values = without_notes(released_values), without_notes(todays_values)
        yield from json_differences(released_values, todays_values, is_exact)
        return
    texts = ["".join(f"{line}\n" for line in step.output) for step in (released, today)]
    if not is_exact:
        texts = [masked(text) for text in texts]
    if texts[0] != texts[1]:
        yield "the text differs:\n" + "".join(difflib.unified_diff(*(text.splitlines(True) for text in texts),
                                                                   "released", "today"))


def runs():
    for transcript in TRANSCRIPTS:
        name = f"{transcript.parent.name.removeprefix('release-')}-{transcript.stem}"
        if has_line(transcript, "needs each engine"):
            yield from (pytest.param(transcript, engine, id=f"{name}-{engine}") for engine in harness.ENGINES)
        else:
            yield pytest.param(transcript, None, id=name)


@pytest.mark.parametrize("transcript, engine_name", list(runs()))
def test_everything_that_a_release_wrote_is_still_written(tmp_path, request, transcript, engine_name):
    text = transcript.read_text("utf-8")
    if processor.IS_ARM64 and re.search(r"%(di|si|ax|bp)\b|every-feature.conf|ENGINE .*%write", text):
        pytest.skip(f"{processor.BY_NATURE}: this transcript names x86-64's registers, or needs its watchpoints")
    needs_root = has_line(transcript, "needs root")
    harness.need_engine("kernel" if needs_root else engine_name)
    harness.need_programs("g++", "jq", "objcopy", "unshare")
    sandbox = Sandbox(transcript.parent, tmp_path / "here", engine_name, has_own_registry=needs_root)
    request.addfinalizer(sandbox.remove_events)
    # The first engine's output is stored, and the other's is held against it.
    is_storing = RELEASE_TO_STORE and engine_name in (None, harness.ENGINES[0])
    is_exact = has_line(transcript, "exact")

    steps, failures = [], []
    for released in read_transcript(transcript):
        today = Step(released.line)
        steps.append(today)
        if stored := re.fullmatch(r"stored (\S+): (.+)", released.line, re.DOTALL):
            if is_storing:
                sandbox.store_file(stored[1], stored[2])
            sandbox.restore_file(stored[1])
        elif released.line.startswith("$ "):
            result = sandbox.run(released.line.removeprefix("$ "))
            today.output = sandbox.with_placeholders(result.stdout).splitlines()
            today.status = result.returncode
            if found := list(differences(released, today, is_exact)):
                failures.append("\n".join([released.line, *found, result.stderr]))

    if is_storing:
        transcript.write_text("".join(map(str, steps)), "utf-8")
    elif failures:
        pytest.fail("\n".join([f"{transcript}, run in {sandbox.folder}:", *failures]), pytrace=False)


HIT = '{"type":"hit","ns":12,"args":{"n":3,"p":"0x7ffc1000"}}'
LINE = "0.000264 shop/8360 sell count=3 flags=0x41"


@pytest.mark.parametrize("released, today, is_break", [
    ([HIT], ['{"type":"note"}', '{"type":"hit","cpu":1,"ns":99,"args":{"n":3,"p":"0x55aa2000"}}'], False),
    ([HIT], [HIT.replace('"ns":12,', "")], True),
    ([HIT], [HIT.replace("12", '"12"')], True),
    ([HIT], [HIT.replace(":3", ":4")], True),
    ([HIT], [HIT, HIT], True),
    ([HIT], [], True),
    ([LINE], ["1.500000 shop/7 sell count=3 flags=0x41"], False),
    ([LINE], [LINE.replace("0x41", "0x42")], True),
    ([LINE], [LINE, LINE], True),
])
def test_the_comparison_excuses_only_what_varies_or_is_added(released, today, is_break):
    found = list(differences(Step("", released), Step("", today), is_exact=False))
    assert bool(found) == is_break, found
