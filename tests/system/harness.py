"""What the system tests share: building programs, running probectl, and saying why a test cannot run."""
import functools
import json
import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

import processor

TESTS = Path(__file__).resolve().parent.parent
FIXTURES = TESTS / "fixtures"
ENGINES = os.environ.get("PROBECTL_ENGINES", processor.ENGINES).replace(",", " ").split()
# The jump engine is the ptrace engine with a cheaper way to fire, and is held to what that one gives.
KIN = {"kernel": "kernel", "ptrace": "ptrace", "jump": "ptrace"}
AVOIDS_BPF = bool(os.environ.get("PROBECTL_NO_BPF"))
TIMEOUT = 120
COMPILERS = {".c": "gcc", ".cc": "g++", ".rs": "rustc", ".go": "go"}
NEWEST_GO = os.environ.get("PROBECTL_NEWEST_GO", "")
# Go's own cache is safe to share, and spares each test the build of the runtime.
GO_ENVIRONMENT = {"GOENV": "off", "GOFLAGS": "", "GOTOOLCHAIN": "local", "CGO_ENABLED": "0"}
HEALING_NOTE = re.compile(r"^note: removed \d+ events? that a killed run had left .*\n", re.MULTILINE)


def need(condition, reason):
    """Skips the test unless the condition holds. With CI=true a skip is a failure."""
    if not condition:
        pytest.skip(reason)


def need_programs(*names):
    for name in names:
        need(shutil.which(name), f"{name} is not installed")


@functools.cache
def compiler_release(compiler):
    """Such as gcc12."""
    return compiler + run(compiler, "-dumpversion").stdout.strip().partition(".")[0]


def uprobe_events():
    """The path of the kernel's list of uprobes, or None."""
    paths = (Path(root, "uprobe_events") for root in ("/sys/kernel/tracing", "/sys/kernel/debug/tracing"))
    return next((path for path in paths if os.path.exists(path)), None)


def defined_uprobes():
    """The lines of uprobe_events, those of tests that run at the same time among them."""
    path = uprobe_events()
    return path.read_text(errors="replace").splitlines() if path and os.access(path, os.R_OK) else []


def need_engine(engine):
    if engine == "kernel":
        need(os.geteuid() == 0, "the kernel engine needs root")
        need(uprobe_events(), "the kernel engine needs uprobes and tracefs: mount -t tracefs nodev /sys/kernel/tracing")


def probectl_path():
    found = shutil.which(os.environ.get("PROBECTL", ""))
    if not found:
        pytest.fail("set PROBECTL to the probectl binary to test", pytrace=False)
    return os.path.abspath(found)


@dataclass
class Result:
    command: str  # for a shell
    returncode: int
    stdout: str
    stderr: str

    def __post_init__(self):
        """Any command may heal what a test that runs at the same time has killed, and says so."""
        self.stdout, self.stderr = (HEALING_NOTE.sub("", text) for text in (self.stdout, self.stderr))

    @property
    def said(self):
        """The notes on standard error."""
        return [line.removeprefix("note: ") for line in self.stderr.splitlines() if line.startswith("note: ")]

    def __str__(self):
        return f"$ {self.command}\n{self.stdout[-2000:]}{self.stderr[-4000:]}[exit status {self.returncode}]"


@dataclass
class Recording(Result):
    records: list

    @property
    def end(self):
        return next(record for record in self.records if record["type"] == "end")

    def hits(self, probe=None):
        """The hit and call records, of one probe or of all."""
        return [r for r in self.records if r["type"] in ("hit", "call") and probe in (None, r["probe"])]

    @property
    def notes(self):
        """Those that the recording holds."""
        return "\n".join(record["text"] for record in self.records if record["type"] == "note")

    def values(self, name, probe=None):
        return [hit["args"][name] for hit in self.hits(probe)]


def as_run(words):
    """The words as strings. With $PROBECTL_NO_BPF, each `probectl record` among them gets --no-bpf."""
    words = [str(word) for word in words]
    for at, pair in enumerate(zip(words, words[1:])):
        if AVOIDS_BPF and os.path.basename(pair[0]) == "probectl" and pair[1] == "record":
            return [*words[:at + 2], "--no-bpf", *words[at + 2:]]
    return words


def run(*words, cwd=None, status=0, env=None, timeout=TIMEOUT, **options):
    """Runs a command, and fails unless it exits with `status` (None: any). `env` adds to the environment."""
    words = as_run(words)
    env = env or {}
    command = "".join(f"{name}={shlex.quote(value)} " for name, value in env.items()) + shlex.join(words)
    if cwd:
        command = f"cd {shlex.quote(str(cwd))} && {command}"
    done = subprocess.run(words, cwd=cwd, env={**os.environ, **env}, timeout=timeout, capture_output=True,
                          encoding="utf-8", errors="replace", **options)
    result = Result(command, done.returncode, done.stdout, done.stderr)
    if status is not None and done.returncode != status:
        pytest.fail(f"expected exit status {status}:\n{result}", pytrace=False)
    return result


def probectl(*words, **options):
    """Runs probectl; the options are those of run()."""
    return run(probectl_path(), *words, **options)


def read_records(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def record(folder, *words, engine="kernel", prefix=(), **options):
    """Runs `probectl record WORDS` in a folder, under the command `prefix`, and parses what it recorded."""
    need_engine(engine)
    output = Path(folder, "recording.jsonl")
    output.unlink(missing_ok=True)
    result = run(*prefix, probectl_path(), "record", "--engine", engine, "-o", output.name, *words, cwd=folder,
                 **options)
    return Recording(**vars(result), records=read_records(output) if output.exists() else [])


def compile_file(folder, source, *flags, compiler=None, name=None):
    """Builds a program in a folder with -g and the flags, and returns its path. It may include fixture.h."""
    source = Path(source)
    compiler = compiler or COMPILERS[source.suffix]
    need_programs(compiler)
    program = Path(folder, name or source.stem)
    include = [] if source.suffix == ".rs" else ["-I", FIXTURES]
    run(compiler, "-g", *include, source, *flags, "-o", program, cwd=folder)
    return program


def compile_go(folder, source, *flags, go="go", name="program"):
    """Builds a Go program in a folder, and returns its path."""
    need_programs(go)
    run(go, "build", *flags, "-o", name, source, cwd=folder, env=GO_ENVIRONMENT)
    return Path(folder, name)


def compile_source(folder, text, *flags, compiler=None, name="program", suffix=".c"):
    """The same, from the text of the source."""
    source = Path(folder, name + suffix)
    source.write_text(text)
    return compile_file(folder, source, *flags, compiler=compiler, name=name)
