"""A few generated programs, in every build of the generator. tests/README.md says how to run many."""
import re
import sys

import pytest

import harness


# Beside three whole seeds, builds in which gcc 12 or clang 14 writes wrong debug info.
MISLEADING = {
    5: "gcc-O2,clang-O2,clang-O3", 9: "gcc-O2", 11: "gcc-O2", 15: "gcc-O1", 17: "gcc-O1", 22: "gcc-O1", 34: "clang-O2",
    47: "gcc-Os", 58: "clang-O2", 90: "clang-O2", 91: "gcc-O2", 117: "clang-O3", 123: "clang-O2", 170: "clang-O2",
    172: "gcc-Os", 181: "clang-O2", 220: "gcc-O1", 302: "clang-O2", 306: "gcc-O2", 315: "clang-O2", 323: "gcc-O2",
    442: "gcc-O2", 606: "gcc-O2", 644: "gcc-O2", 655: "gcc-O2",
}


@pytest.mark.parametrize("seed", [1, 2, 3, *MISLEADING])
def test_no_generated_question_is_answered_wrongly(seed, engine, tmp_path):
    harness.need_programs("gcc", "clang")
    result = harness.run(sys.executable, harness.TESTS / "generator", "--seeds", seed, "--engine", engine, "--verbose",
                         "--keep", tmp_path, *(["--builds", MISLEADING[seed]] if seed in MISLEADING else []),
                         env={"PROBECTL": harness.probectl_path()}, status=None, timeout=900)
    print(result.stdout)
    assert result.returncode == 0, result.stderr

    # Declining everything would never be wrong.
    questions, answered = map(int, re.search(r"^probectl +(\d+) +(\d+)", result.stdout, re.MULTILINE).groups())
    assert answered >= (0.6 if seed in MISLEADING else 0.75) * questions
