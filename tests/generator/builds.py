"""The ways to compile a program, and running commands."""
import shlex
import subprocess
from pathlib import Path

from statements import SOURCE_NAME

PROGRAM = "./program"
FP, NO_FP = "-fno-omit-frame-pointer", "-fomit-frame-pointer"
PIE, NO_PIE = "-fPIE -pie", "-fno-PIE -no-pie"
BUILDS = {
    "gcc-O0": f"gcc -O0 -gdwarf-5 {FP} {PIE}",
    "gcc-O1": f"gcc -O1 -gdwarf-4 {FP} {NO_PIE}",
    "gcc-O2": f"gcc -O2 -gdwarf-5 {NO_FP} {PIE}",
    "gcc-O3": f"gcc -O3 -gdwarf-4 {NO_FP} {PIE}",
    "gcc-Os": f"gcc -Os -gdwarf-5 {FP} {NO_PIE}",
    "clang-O0": f"clang -O0 -gdwarf-4 {NO_FP} {NO_PIE}",
    "clang-O1": f"clang -O1 -gdwarf-5 {NO_FP} {NO_PIE}",
    "clang-O2": f"clang -O2 -gdwarf-5 {FP} {PIE}",
    "clang-O3": f"clang -O3 -gdwarf-4 {NO_FP} {PIE}",
    "clang-Os": f"clang -Os -gdwarf-4 {FP} {PIE}",
}


class Failure(Exception):
    """A tool did not work at all, so there is nothing to judge."""


def run(command: list[str], folder: Path, allowed: tuple[int, ...] = (0,)) -> "subprocess.CompletedProcess[str]":
    try:
        done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                              errors="replace", timeout=300)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Failure(str(error)) from error
    if done.returncode not in allowed:
        raise Failure(f"exit status {done.returncode} from {shlex.join(command)}\n{done.stderr[-4000:]}")
    return done


def compile_program(source: str, build: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / SOURCE_NAME).write_text(source)
    run([*BUILDS[build].split(), "-g", "-w", SOURCE_NAME, "-o", PROGRAM], folder)
