"""What the drivers of the three tools have in common."""
from pathlib import Path
from typing import Protocol

from questions import Answers, Place, Question


class Driver(Protocol):
    def ask(self, places: list[Place], folder: Path) -> Answers:
        """Puts every question to the program in the folder."""

    def command_for(self, place: Place, question: Question) -> list[str]:
        """A command that shows what the tool makes of one question."""
