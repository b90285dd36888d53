"""The programs that are asked about, and the ways to build them."""
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

WORKLOADS = Path(__file__).resolve().with_name("workloads")
FILL_FRAMES = WORKLOADS.with_name("fill_frames.S")
LEVELS = {"O0": "-O0", "O1": "-O1", "O2": "-O2", "O3": "-O3", "Os": "-Os", "lto": "-O2 -flto"}
# What the two references disagree on was never set, or depends on an address.
REFERENCES = {"zero": "0", "pattern": "165"}


class Failure(Exception):
    """A tool did not work at all, so there is nothing to judge."""


@dataclass
class Subject:
    name: str
    compile_words: list[str]
    arguments: list[str]


def run(command: list[str], folder: Path, allowed: tuple[int, ...] = (0,), fill: str = "0",
        seconds: int = 1800) -> "subprocess.CompletedProcess[str]":
    try:
        done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                              errors="replace", timeout=seconds, env={**os.environ, "MALLOC_PERTURB_": fill})
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Failure(str(error)[-300:]) from error
    if done.returncode not in allowed:
        raise Failure(f"exit status {done.returncode} from {shlex.join(command)[:300]}\n{done.stderr[-4000:]}")
    return done


def subject_named(name: str, folder: Path, arguments: list[str]) -> Subject:
    """A workload, csmith:SEED, or the words that compile any other program."""
    if name == "duktape":
        return Subject(name, [str(WORKLOADS / "duktape.c"), "/usr/share/duktape/duktape.c", "-I/usr/share/duktape"], [])
    if name == "stb":
        return Subject(name, [str(WORKLOADS / "stb.c")], [])
    if name.startswith("csmith:"):
        if not (folder / "random.c").exists():
            run(["csmith", "--seed", name.partition(":")[2], "--output", "random.c"], folder)
        return Subject(name, [str(folder / "random.c"), "-I/usr/include/csmith"], [])
    words = [os.path.abspath(word) if os.path.exists(word) else word for word in shlex.split(name)]
    return Subject(Path(words[0]).stem, words, arguments)


def build(subject: Subject, compiler: str, level: str, folder: Path) -> list[str]:
    """Returns the command that runs it. `level` is one of LEVELS or REFERENCES."""
    program = f"./{compiler}-{level}"
    flags = LEVELS[level].split() if level in LEVELS else ["-O0", f"-ftrivial-auto-var-init={level}"]
    if level in REFERENCES:
        flags += ["-pg", "-mfentry", f"-DFRAME_FILL={0 if level == 'zero' else -2}", str(FILL_FRAMES)]
    if "clang" in compiler and level == "lto":
        flags.append("-fuse-ld=lld")
    if "clang" in compiler and level == "zero" and int(run([compiler, "-dumpversion"], folder).stdout[:2]) < 16:
        flags.append("-enable-trivial-auto-var-init-zero-knowing-it-will-be-removed-from-clang")
    if not (folder / program).exists():
        run([compiler, "-g", "-w", *flags, *subject.compile_words, "-lm", "-o", program], folder)
    return [program, *subject.arguments]
