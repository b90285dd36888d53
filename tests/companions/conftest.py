"""These tests need large programs, so they run once. They keep the rules of the system tests."""
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "system"))

from rules import *  # noqa: E402, F401, F403
