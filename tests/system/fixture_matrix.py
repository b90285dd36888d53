"""The builds that fixtures run under."""
import itertools
from typing import NamedTuple

import processor
from harness import NEWEST_GO

FLAGS = {
    "O0": ["-O0"], "O1": ["-O1"], "O2": ["-O2"], "O3": ["-O3"],
    "dwarf4": ["-gdwarf-4"], "dwarf5": ["-gdwarf-5"],
    "fp": ["-fno-omit-frame-pointer"], "nofp": ["-fomit-frame-pointer"],
    "pie": ["-fPIE", "-pie"], "nopie": ["-fno-PIE", "-no-pie"],
    "unprotected": ["-mbranch-protection=none"], "protected": ["-mbranch-protection=standard"],
    "retaa": ["-mbranch-protection=standard", "-march=armv8.3-a"],
}
TAGS = {"gcc", "clang", "rustc", "go", "newest", "optimised", "kernel", "fetches", "ptrace", "x86_64", "arm64", *FLAGS}
CXX = {"gcc": "g++", "clang": "clang++"}


class Build(NamedTuple):
    compiler: str
    level: str
    choices: tuple = ()

    def __str__(self):
        return "-".join((self.compiler, self.level, *self.choices))

    @property
    def tags(self):
        optimised = set() if self.level == "O0" else {"optimised"}
        return {processor.NAME, self.compiler, self.level, *self.choices, *optimised}

    def command(self, suffix, shared=False):
        """The compiler and its flags."""
        if self.compiler == "rustc":
            return ["rustc", "--edition=2021", "-g", f"-Copt-level={self.level[1]}"]
        if self.compiler == "go":
            go = NEWEST_GO if "newest" in self.choices else "go"
            return [go, "build", *(["-gcflags=-N -l"] if self.level == "O0" else [])]
        tags = [tag for tag in (self.level, *self.choices) if not (shared and tag.endswith("pie"))]
        flags = [flag for tag in tags for flag in FLAGS[tag]] + (["-shared", "-fPIC"] if shared else [])
        return [CXX[self.compiler] if suffix == ".cc" else self.compiler, "-g", *flags]


def c_build(level, clang, dwarf4, frame_pointer, fixed, *more):
    choices = ("dwarf4" if dwarf4 else "dwarf5", "fp" if frame_pointer else "nofp", "nopie" if fixed else "pie")
    return Build("clang" if clang else "gcc", f"O{level}", choices + more)


def arm64_builds(matrix):
    """These are mostly run under emulation, so there are few: -O0 and -O2, with and without branch protection."""
    if matrix == "one":
        return [c_build(2, 0, 0, 0, 0, "protected")]
    builds = [c_build(2 * (1 - a), c, a ^ c, b ^ c, a ^ b ^ c, "unprotected" if b else "protected")
              for a, b, c in itertools.product((0, 1), repeat=3)]
    # Unlike the other instructions of branch protection, retaa is illegal on an older processor.
    if matrix == "full" and processor.has("paca"):
        builds += [c_build(2, clang, 0, 0, 0, "retaa") for clang in (0, 1)]
    return builds


def builds_of(suffix, matrix):
    if matrix not in ("full", "threewise", "pairwise", "four", "one"):
        raise ValueError(f"PROBECTL_MATRIX is '{matrix}': use full, threewise, pairwise, four or one")
    if matrix == "four":
        builds = builds_of(suffix, "pairwise")
        return [build for build in builds if build.level in ("O0", "O2") and "unprotected" not in build.choices]
    if suffix == ".rs":
        return [Build("rustc", f"O{level}") for level in {"pairwise": (0, 2), "one": (2,)}.get(matrix, range(4))]
    if suffix == ".go":
        generations = [(), ("newest",)] if NEWEST_GO and matrix != "one" else [()]
        levels = ["O2"] if matrix == "one" else ["O0", "O2"]
        return [Build("go", level, generation) for generation in generations for level in levels]
    if processor.IS_ARM64:
        return arm64_builds(matrix)
    if matrix == "one":
        return [c_build(2, 0, 0, 0, 0)]
    if matrix != "full":
        # Orthogonal arrays: any two choices meet in one of the first eight builds, and any three in one of sixteen.
        return [c_build(2 * (1 - a) + b, c, a ^ c ^ d, b ^ c ^ d, a ^ b ^ c)
                for d in range(2 if matrix == "threewise" else 1) for a, b, c in itertools.product((0, 1), repeat=3)]
    return [c_build(level, *rest) for level in range(4) for rest in itertools.product((0, 1), repeat=4)]
