"""For tests of things that are still running: background processes, waiting for a condition, and persistent probes."""
import json
import os
import re
import secrets
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

import harness
from processor import ARG1

PROGRAMS = Path(__file__).resolve().parent / "programs"


def wait_for(condition, what):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + harness.TIMEOUT
    while not (value := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"gave up waiting for {what}")
        time.sleep(0.01)
    return value


def unique(stem):
    """A name that no other test has, as tracefs and the registry are shared."""
    return f"{stem}_{secrets.token_hex(4)}"


def build(folder, source, *flags, name=None):
    return harness.compile_file(folder, PROGRAMS / source, "-O2", "-pthread", *flags, name=name)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def uprobes_with(text):
    """A change while the list is read can hide a line, so it is read twice."""
    return sorted({line for _ in range(2) for line in harness.defined_uprobes() if text in line})


def event_folder(group, name=""):
    return harness.uprobe_events().parent / "events" / group / name


def groups_of_run(pid):
    return list(event_folder("").glob(f"probectl_{pid}_*"))


def write_uprobe_events(line):
    """Acts as another tool would. Without O_APPEND, this would delete everybody's probes."""
    descriptor = os.open(harness.uprobe_events(), os.O_WRONLY | os.O_APPEND)
    try:
        os.write(descriptor, f"{line}\n".encode())
    finally:
        os.close(descriptor)


def listed(glob):
    return [json.loads(line) for line in harness.probectl("list", "--format", "json", glob).stdout.splitlines()]


class Process(subprocess.Popen):
    """A process in a group of its own, which ends with the `with` block."""

    def __init__(self, *words, **options):
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8", **options}
        super().__init__(harness.as_run(words), start_new_session=True, **options)

    def tell(self, line):
        self.stdin.write(f"{line}\n")
        self.stdin.flush()

    def ask(self, line):
        """For programs/servant.c, which answers each line with one."""
        self.tell(line)
        return self.stdout.readline().strip()

    def __exit__(self, *exception):
        with suppress(BrokenPipeError):
            self.stdin.close()
        for ending in signal.SIGTERM, signal.SIGKILL:
            if self.poll() is None:
                os.killpg(self.pid, ending)
                try:
                    self.wait(10)
                except subprocess.TimeoutExpired:
                    pass
        super().__exit__(*exception)


class Recorder(Process):
    """`probectl record WORDS` in the background. A command that it runs shares its input and output."""

    def __init__(self, folder, *words, engine="kernel", output=True, prefix=(), **options):
        harness.need_engine(engine)
        name = unique("run")
        self.path, self._log = Path(folder, f"{name}.jsonl"), Path(folder, f"{name}.log")
        with self._log.open("w") as log:
            super().__init__(*prefix, harness.probectl_path(), "record", "--engine", engine,
                             *(["-o", self.path] if output else []), *words, cwd=folder, stderr=log, **options)

    @property
    def messages(self):
        """Standard error so far, less what it says of the runs that other tests killed."""
        return harness.HEALING_NOTE.sub("", self._log.read_text())

    def records(self):
        """The whole lines so far."""
        lines = self.path.read_bytes().split(b"\n")[:-1] if self.path.exists() else []
        return [json.loads(line) for line in lines]

    def wait_for_records(self, count=1):
        """The first record says that the probes are in place."""
        def is_there():
            has_ended = self.poll() is not None
            if self.path.exists() and self.path.read_bytes().count(b"\n") >= count:
                return True
            assert not has_ended, self.messages
        wait_for(is_there, f"{count} records")

    def wait_for_note(self, text):
        wait_for(lambda: text in self.messages or self.poll() is not None, f"a note with '{text}'")
        assert text in self.messages

    def wait_for_probes_to_go(self):
        """Neither engine has any left: no events of the run, and no tracer in the command."""
        def traces_a_program():
            listing = subprocess.run(["ps", "-eo", "pid=,ppid="], capture_output=True, text=True).stdout
            family = {self.pid}
            for _ in range(2):  # the command is a child of the recorder, or of its tracer
                family |= {int(pid) for pid, parent in map(str.split, listing.splitlines()) if int(parent) in family}
            statuses = subprocess.run(["cat", *(f"/proc/{pid}/status" for pid in family)], capture_output=True).stdout
            return re.search(rb"^TracerPid:\t[1-9]", statuses, re.MULTILINE)
        wait_for(lambda: not groups_of_run(self.pid) and not traces_a_program(), "the probes to go")

    def finish(self, stop=None, status=0):
        """Waits for the end, after the signal `stop` if one is given, and checks that no probe is left."""
        if stop:
            self.send_signal(stop)
        self.wait(harness.TIMEOUT)
        recording = harness.Recording(" ".join(self.args), self.returncode, "", self.messages, self.records())
        assert self.returncode == status, str(recording)
        assert not groups_of_run(self.pid)
        return recording


@contextmanager
def attached(folder, pid, *words, **options):
    with Recorder(folder, "-p", pid, *words, **options) as recorder:
        recorder.wait_for_records()
        yield recorder


@contextmanager
def foreign_probe(group, name, path, offset=0):
    """Another tool's event, of one address."""
    write_uprobe_events(f"p:{group}/{name} {path}:{offset:#x} first={ARG1}:s32")
    try:
        yield
    finally:
        if event_folder(group, name).exists():
            write_uprobe_events(f"-:{group}/{name}")
