"""Asks gdb: a breakpoint at each place, and `print` of each expression."""
import json
from pathlib import Path

from builds import PROGRAM, Failure, run
from questions import Answer, Answers, Place, Question


class GdbDriver:
    def command_for(self, place: Place, question: Question) -> list[str]:
        steps = [f"break {place.text}", f"display {question.expression}", "run"]
        return ["gdb", "-q", *(word for step in steps for word in ("-ex", step)), PROGRAM]

    def ask(self, places: list[Place], folder: Path) -> Answers:
        asked = [[place.text, [question.expression for question in place.questions]] for place in places]
        (folder / "gdb-questions.json").write_text(json.dumps(asked))
        output = folder / "gdb-answers.json"
        output.unlink(missing_ok=True)
        script = Path(__file__).resolve().with_name("inside_gdb.py")
        done = run(["gdb", "-nx", "-batch", "-x", str(script), PROGRAM], folder)
        if not output.exists():
            raise Failure(f"gdb gave no answers:\n{done.stderr[-4000:]}")
        answers = {}
        for place, hits in zip(places, json.loads(output.read_text())):
            for index, question in enumerate(place.questions):
                if hits is None:
                    answers[question] = Answer(None, "no breakpoint")
                    continue
                cells = [hit[index] for hit in hits]
                values = [None if note else question.type.shown(value) for value, note in cells]
                answers[question] = Answer(values, next((note for _, note in cells if note), ""))
        return answers
