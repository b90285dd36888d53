"""Asks probectl: all questions in one run, with one -e for each place."""
import json
from dataclasses import replace
from pathlib import Path

from builds import PROGRAM, Failure, run
from program import LAST_WORDS
from questions import Answer, Answers, Place, Question

REFUSED = 125
RECORDING = "recording.jsonl"


def spec_of(number: int, place: Place) -> str:
    arguments = (f"q{index}={question.expression}" for index, question in enumerate(place.questions))
    return " ".join([f"place{number}={place.text}", *arguments])


def read_answers(places: list[Place], recording: Path) -> Answers:
    records = [json.loads(line) for line in recording.read_bytes().splitlines()]
    answers = {}
    for number, place in enumerate(places):
        hits = [record for record in records if record["type"] == "hit" and record["probe"] == f"place{number}"]
        for index, question in enumerate(place.questions):
            name = f"q{index}"
            notes = (hit["notes"][name] for hit in hits if name in hit.get("notes", {}))
            answers[question] = Answer([hit["args"][name] for hit in hits], next(notes, ""))
    return answers


class ProbectlDriver:
    def __init__(self, binary: str, engine: str) -> None:
        self.record = [binary, "record", "--engine", engine]

    def command_for(self, place: Place, question: Question) -> list[str]:
        return [*self.record, "-e", f"{place.text} {question.expression}", PROGRAM]

    def ask(self, places: list[Place], folder: Path) -> Answers:
        return self._ask(places, folder, known_to_work=False)

    def _ask(self, places: list[Place], folder: Path, known_to_work: bool) -> Answers:
        """One refused spec stops a run, so after a refusal each half is tried apart."""
        options = [word for number, place in enumerate(places) for word in ("-e", spec_of(number, place))]
        done = run([*self.record, "-o", RECORDING, *options, PROGRAM], folder, allowed=(0, REFUSED))
        if done.returncode == 0:
            if LAST_WORDS not in done.stdout:
                raise Failure("the program did not run to its end under probectl")
            return read_answers(places, folder / RECORDING)
        if not known_to_work:
            # A probectl that can record nothing here must not pass for one that declines everything.
            run([*self.record, "-e", "main", PROGRAM], folder)
        if len(places) > 1:
            parts = [places[:len(places) // 2], places[len(places) // 2:]]
        elif len(places[0].questions) > 1:
            parts = [[replace(places[0], questions=[question])] for question in places[0].questions]
        else:
            errors = [line for line in done.stderr.splitlines() if "error" in line]
            return {places[0].questions[0]: Answer(None, errors[0] if errors else "refused")}
        return {question: answer for part in parts for question, answer in self._ask(part, folder, True).items()}
