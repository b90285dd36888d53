"""A few generated programs, in every build of the generator. tests/README.md says how to run many."""
import re
import sys

import pytest

import harness
import processor


# Beside three whole seeds, builds in which gcc 12 or clang 14 writes wrong debug info.
MISLEADING_ON_ARM64 = {11: "clang-O2", 13: "clang-O2", 18: "clang-O2", 20: "clang-O2"}
MISLEADING = MISLEADING_ON_ARM64 if processor.IS_ARM64 else {
    5: "gcc-O2,clang-O2,clang-O3", 9: "gcc-O2", 11: "gcc-O2", 15: "gcc-O1", 17: "gcc-O1", 22: "gcc-O1", 34: "clang-O2",
    47: "gcc-Os", 58: "clang-O2", 90: "clang-O2", 91: "gcc-O2", 117: "clang-O3", 123: "clang-O2", 170: "clang-O2",
    172: "gcc-Os", 181: "clang-O2", 220: "gcc-O1", 302: "clang-O2", 306: "gcc-O2", 315: "clang-O2", 323: "gcc-O2",
    442: "gcc-O2", 606: "gcc-O2", 644: "gcc-O2", 655: "gcc-O2",
}


# The share of questions that is answered today, in percent, on the kernel and the ptrace engine.
ANSWERED_ON_ARM64 = {("gcc12", "clang14"): {"whole": (83.5, 83.5), "misleading": (79.8, 80.6)}}
ANSWERED = ANSWERED_ON_ARM64 if processor.IS_ARM64 else {
    ("gcc12", "clang14"): {"whole": (90.2, 90.9), "misleading": (85.4, 87.4)},
    ("gcc14", "clang19"): {"whole": (90.6, 91.3), "misleading": (84.0, 86.0)},
}
SAMPLES = {"whole": [["--seeds", "1-3"]],
           "misleading": [["--seeds", seed, "--builds", builds] for seed, builds in MISLEADING.items()]}


@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.long
def test_no_generated_question_is_answered_wrongly(sample, engine, tmp_path):
    harness.need_programs("gcc", "clang")
    questions = answered = 0
    for options in SAMPLES[sample]:
        result = harness.run(sys.executable, harness.TESTS / "generator", *options, "--engine", engine, "--verbose",
                             "--keep", tmp_path, env={"PROBECTL": harness.probectl_path()}, status=None, timeout=900)
        assert result.returncode == 0, result.stdout + result.stderr
        counts = re.search(r"^probectl +(\d+) +(\d+)", result.stdout, re.MULTILINE)
        questions, answered = questions + int(counts[1]), answered + int(counts[2])

    # Declining everything would never be wrong. Other compilers are held less closely.
    print(f"answered: {sample} {engine} {100 * answered / questions:.1f}")
    releases = harness.compiler_release("gcc"), harness.compiler_release("clang")
    own = ANSWERED.get(releases)
    floor = own[sample][engine != "kernel"] - 0.5 if own else min(row[sample][0] for row in ANSWERED.values()) - 5
    assert 100 * answered / questions >= floor
