"""Asking probectl and gdb. Both give, for each place, the values of its expressions at each hit."""
import json
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from subjects import Failure, run

Places = dict[str, list[str]]
REFUSED = 125
GDB_MOST_HITS = 12
COUNT_NOTE = re.compile(r"count may be off|not counted exactly|merged it with|counts as a hit|skipped")


@dataclass
class Answers:
    """A place that was refused has no entry; a value that was not given is None."""
    hits: dict[str, list[list[Any]]]
    reasons: dict[tuple[str, str], str] = field(default_factory=dict)


def run_in_gdb(task: dict[str, Any], command: list[str], folder: Path) -> Any:
    (folder / "gdb-task.json").write_text(json.dumps(task))
    result = folder / "gdb-result.json"
    result.unlink(missing_ok=True)
    script = Path(__file__).resolve().with_name("inside_gdb.py")
    done = run(["gdb", "-nx", "-batch", "-x", str(script), "--args", *command], folder, allowed=(0, 1))
    if not result.exists():
        raise Failure(f"gdb gave no answers:\n{done.stderr[-4000:]}")
    return json.loads(result.read_text())


def places_of(command: list[str], seed: int, folder: Path) -> Places:
    """gdb lists them, so that what probectl cannot see is asked about too."""
    table = run(["readelf", "-W", "--debug-dump=decodedline", command[0]], folder).stdout
    addresses = [int(address, 16) for address in re.findall(r" \d+ +(0x[0-9a-f]+)", table)]
    return dict(run_in_gdb({"addresses": addresses, "seed": seed}, command, folder))


def ask_gdb(places: Places, command: list[str], folder: Path) -> Answers:
    return Answers(run_in_gdb({"places": places, "most_hits": GDB_MOST_HITS}, command, folder))


class Probectl:
    def __init__(self, binary: str, engine: str, folder: Path) -> None:
        self.record = [binary, "record", "--engine", engine]
        self.folder = folder

    def _record(self, places: Places, command: list[str], fill: str, reasons: dict[tuple[str, str], str]) -> list[str]:
        """One refusal stops a run, so it is tried again without what was refused. Returns the places that remain."""
        names = list(places)
        asked = {place: dict(enumerate(expressions)) for place, expressions in places.items()}
        while True:
            specs = [" ".join([f"p{number}={place}", *(f"q{index}={text}" for index, text in asked[place].items())])
                     for number, place in enumerate(names) if place in asked]
            done = run([*self.record, "--buffer-size", "256M", "--format", "json", "--output", "hits.jsonl",
                        *(word for spec in specs for word in ("-e", spec)), "--", *command],
                       self.folder, allowed=(0, REFUSED), fill=fill)
            if done.returncode == 0:
                return list(asked)
            refusals = re.findall(r"^error: (.*)\n +(p(\d+)=.*)\n( +)\^", done.stderr, re.MULTILINE)
            if not refusals:
                raise Failure(f"probectl cannot record {command[0]}:\n{done.stderr[-4000:]}")
            for reason, spec, number, indent in refusals:
                place = names[int(number)]
                indexes = re.findall(r" q(\d+)=", spec[:len(indent)])
                for index in [int(indexes[-1])] if indexes else list(asked[place]):
                    reasons[place, asked[place].pop(index)] = reason
                if not indexes:
                    reasons[place, ""] = reason
                    del asked[place]

    def count(self, places: list[str], command: list[str]) -> Counter[str]:
        self._record({place: [] for place in places}, command, "0", {})
        with (self.folder / "hits.jsonl").open() as lines:
            found = (re.match(r'\{"type":"hit".*?"probe":"p(\d+)"', line) for line in lines)
            return Counter(places[int(match[1])] for match in found if match)

    def ask(self, places: Places, command: list[str], fill: str = "0") -> Answers:
        answers, names = Answers({}), list(places)
        answers.hits = {place: [] for place in self._record(places, command, fill, answers.reasons)}
        with (self.folder / "hits.jsonl").open(errors="replace") as lines:
            for record in map(json.loads, lines):
                if record["type"] == "end" and record["lost"]:
                    raise Failure(f"probectl lost {record['lost']} records; lower --most-hits")
                if record["type"] != "hit":
                    continue
                place = names[int(record["probe"][1:])]
                answers.hits[place].append([record["args"].get(f"q{index}") for index in range(len(places[place]))])
                for name, note in record.get("notes", {}).items():
                    answers.reasons[place, places[place][int(re.findall(r"\d+", name)[0])]] = note
        return answers

    def doubts_count(self, place: str, command: list[str]) -> bool:
        """Notes on many places are merged, so this one is planned alone."""
        return bool(COUNT_NOTE.search(run([*self.record, "-n", "-e", place, "--", *command], self.folder).stderr))
