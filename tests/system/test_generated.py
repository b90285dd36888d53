"""A few generated programs, in every build of the generator. tests/README.md says how to run many."""
import re
import sys

import pytest

import harness


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_no_generated_question_is_answered_wrongly(seed, engine, tmp_path):
    harness.need_programs("gcc", "clang")
    result = harness.run(sys.executable, harness.TESTS / "generator", "--seeds", seed, "--engine", engine, "--verbose",
                         "--keep", tmp_path, env={"PROBECTL": harness.probectl_path()}, status=None, timeout=900)
    print(result.stdout)
    assert result.returncode == 0, result.stderr

    # Declining everything would never be wrong.
    questions, answered = map(int, re.search(r"^probectl +(\d+) +(\d+)", result.stdout, re.MULTILINE).groups())
    assert answered >= 0.75 * questions
