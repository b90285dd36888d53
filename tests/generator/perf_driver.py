"""
Asks perf: `perf probe --definition` chooses the addresses and fetches, and `perf record` reads them.

Each address becomes an event of its own, in a group of our own. `perf probe --add` would put several addresses in one
event, and deleting such an event while it is in use can crash the kernel.
"""
import os
import re
import struct
from contextlib import ExitStack
from pathlib import Path

from builds import PROGRAM, Failure, run
from datatypes import Float, Integer, String, Value
from questions import Answer, Answers, Place, Question

UPROBE_EVENTS = "/sys/kernel/tracing/uprobe_events"
GROUP = f"generated_{os.getpid()}"
EVENTS_PER_RUN = 32
# What perf fetches in a copy of a function that lacks the variable.
MISSING = re.compile(r"(q\d+)=\\(?:0xdeade12d|3735937325)")

Hit = dict[str, str]


def definition_command(place: Place, questions: list[Question]) -> list[str]:
    arguments = (f"q{place.questions.index(q)}={q.expression}{':string' if isinstance(q.type, String) else ''}"
                 for q in questions)
    return ["perf", "probe", "-x", PROGRAM, "--definition", " ".join([f"asked={place.text}", *arguments])]


def sites_of(place: Place, questions: list[Question], folder: Path) -> list[str]:
    """Each site as `PATH:OFFSET FETCH...`; none, if perf refuses or crashes."""
    done = run(definition_command(place, questions), folder, allowed=tuple(range(-64, 256)))
    # The kernel refuses perf's @SYMBOL for a global, which must not cost the other questions at that place.
    if done.returncode or re.search(r"=\S*@[a-z]", done.stdout):
        return []
    return re.findall(r"^p:\S+ (.*)$", done.stdout, re.MULTILINE)


def tell_kernel(line: str) -> None:
    # Without O_APPEND, opening the file would delete everybody's probes.
    descriptor = os.open(UPROBE_EVENTS, os.O_WRONLY | os.O_APPEND)
    try:
        os.write(descriptor, f"{line}\n".encode())
    finally:
        os.close(descriptor)


def parse_hit(fields: str, site: str) -> Hit:
    hit = dict(re.findall(r'(q\d+)=("[^"]*"|\S+)', fields))
    # perf script prints s8 and s16 without their sign, which is no fault of the probe.
    for name, bits in re.findall(r"(q\d+)=\S+:s(8|16)\b", site):
        hit[name] = str(Integer("", int(bits), signed=True).wrap(int(hit[name], 0)))
    missing = MISSING.findall(site)
    return {name: value for name, value in hit.items() if name not in missing}


def record(batch: dict[int, list[str]], folder: Path) -> dict[int, list[Hit]]:
    """The hits of each place whose sites the kernel accepts."""
    hits: dict[int, list[Hit]] = {}
    with ExitStack() as cleanup:
        for number, sites in batch.items():
            try:
                for index, site in enumerate(sites):
                    tell_kernel(f"p:{GROUP}/e{number}_{index} {site}")
                    cleanup.callback(tell_kernel, f"-:{GROUP}/e{number}_{index}")
                hits[number] = []
            except OSError:
                continue
        if not hits:
            return hits
        run(["perf", "record", "-q", "--no-buildid", "--no-bpf-event", "-o", "perf.data", "-e", f"{GROUP}:*", PROGRAM],
            folder)
    text = run(["perf", "script", "-i", "perf.data", "-F", "event,trace"], folder).stdout
    for place, site, fields in re.findall(rf"{GROUP}:e(\d+)_(\d+):(.*)", text):
        hits.get(int(place), []).append(parse_hit(fields, batch[int(place)][int(site)]))
    return hits


def value_of(question: Question, text: str | None) -> Value:
    """perf has no enums, booleans or floats: the right bits count as the right answer."""
    if text is None or text == "(fault)":
        return None
    if isinstance(question.type, String) or not re.fullmatch(r"-?\d+|0x[0-9a-f]+", text):
        return text.strip('"')
    number = int(text, 0)
    if isinstance(question.type, Float):
        layout = "<f" if question.type.name == "float" else "<d"
        return struct.unpack_from(layout, struct.pack("<Q", number % (1 << 64)))[0]
    return question.type.shown(number)


class PerfDriver:
    def command_for(self, place: Place, question: Question) -> list[str]:
        return definition_command(place, [question])

    def ask(self, places: list[Place], folder: Path) -> Answers:
        if not os.access(UPROBE_EVENTS, os.W_OK):
            raise Failure(f"perf needs to write to {UPROBE_EVENTS}: run as root, with tracefs mounted")
        accepted = [[q for q in place.questions if sites_of(place, [q], folder)] for place in places]
        batches: list[dict[int, list[str]]] = [{}]
        for number, (place, questions) in enumerate(zip(places, accepted)):
            if questions and (sites := sites_of(place, questions, folder)):
                if sum(map(len, batches[-1].values())) + len(sites) > EVENTS_PER_RUN:
                    batches.append({})
                batches[-1][number] = sites
        hits = {number: found for batch in batches for number, found in record(batch, folder).items()}

        answers = {}
        for number, place in enumerate(places):
            for index, question in enumerate(place.questions):
                if number in hits and question in accepted[number]:
                    values = [value_of(question, hit.get(f"q{index}")) for hit in hits[number]]
                    answers[question] = Answer(values, "missing at a site, or a fault")
                else:
                    answers[question] = Answer(None, "refused")
        return answers
