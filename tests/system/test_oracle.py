"""A seeded sample of real code, optimised, against the same run at -O0 and against gdb. See tests/README.md."""
import re
import sys

import pytest

import declines
import harness
import processor

pytestmark = processor.x86_64_only("the oracle fills frames through -mfentry, and its known findings are x86-64's")
KNOWN = harness.TESTS / "oracle" / "known_findings.txt"
FINDING = re.compile(r"^((?:wrong|miscounted|declined, unlike gdb)[^:]*): (\S+) \w+-(\w+) ('.*?'):", re.MULTILINE)
SAMPLES = [("stb", "gcc", "O2", "--gdb"), ("stb", "clang", "Os", "--gdb"), ("duktape", "gcc", "O1", ""),
           ("csmith:5", "gcc", "Os,lto", "--gdb"), ("csmith:5", "clang", "O2,lto", "--gdb")]


@pytest.mark.parametrize("program, compiler, levels, option", SAMPLES)
@pytest.mark.long
def test_real_code_shows_only_the_known_findings(tmp_path, program, compiler, levels, option):
    harness.need_engine("kernel")
    harness.need_programs(compiler, "gdb", "csmith")
    result = harness.run(sys.executable, harness.TESTS / "oracle", program, "--compilers", compiler, "--levels", levels,
                         "--lines", 60, "--most-hits", 200, "--keep", tmp_path, "--verbose", *option.split(),
                         env={"PROBECTL": harness.probectl_path()}, timeout=1200)
    print(result.stdout)
    release = harness.compiler_release(compiler)
    harness.need(release in declines.KNOWN_COMPILERS, f"no findings are on record for {release}")
    known = {line.partition("  #")[0] for line in KNOWN.read_text().splitlines()}
    found = {f"{release}-{level} {name} {question}: {kind.partition(',')[0]}"
             for kind, name, level, question in FINDING.findall(result.stdout)}
    assert not found - known, "\n".join(["new findings:", *sorted(found - known)])
    questions, right = re.search(r"^count at entry +probectl +(\d+) +(\d+)", result.stdout, re.MULTILINE).groups()
    assert int(right) > int(questions) / 2
