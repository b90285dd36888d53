"""For the tests of the two engines that trace a process: ptrace and jump."""
import os
import re
import signal
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

import harness
import live

PROGRAMS = live.PROGRAMS / "ptrace"
NOBODY = 65534
UNPRIVILEGED = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}


def build(folder, name, *flags):
    return harness.compile_file(folder, PROGRAMS / f"{name}.c", "-O2", "-pthread", *flags)


def build_plugin(folder, *flags):
    return harness.compile_file(folder, PROGRAMS / "plugin.c", "-O2", "-shared", "-fPIC", *flags, name="plugin.so")


def build_without_padding(folder, name):
    """With its code ending at a page's end, the detours need memory of their own."""
    script = folder / "fill.ld"
    script.write_text("SECTIONS { .fill : { BYTE(0); . = ALIGN(CONSTANT(MAXPAGESIZE)); } } INSERT AFTER .fini;\n")
    return build(folder, name, f"-Wl,-T,{script}", "-Wl,-z,separate-code")


BUILDERS = pytest.mark.parametrize("builder", [build, build_without_padding], ids=["padding", "mapped"])


class Tracer(NamedTuple):
    engine: str

    def record(self, folder, *words, **options):
        return harness.record(folder, *words, engine=self.engine, **options)

    def command(self, *words):
        return [harness.probectl_path(), "record", "--engine", self.engine, *map(str, words)]


@pytest.fixture(params=[engine for engine in harness.ENGINES if engine != "kernel"] or ["ptrace"])
def tracer(request):
    return Tracer(request.param)


def wait_until(condition):
    live.wait_for(condition, f"the condition at line {condition.__code__.co_firstlineno}")


def status_of(pid, field):
    return re.search(rf"^{field}:\s*(\S+)", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE)[1]


def tracer_of(pid):
    """Never 0, which kill would take for the whole process group."""
    found = int(status_of(pid, "TracerPid"))
    assert found, f"process {pid} is not traced; its state is {status_of(pid, 'State')}"
    return found


def has_recorded(path, kind):
    return path.exists() and f'"type":"{kind}"' in path.read_text()


def code_of(pid):
    """Every executable mapping, with its bytes."""
    code = {}
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            start, end = (int(address, 16) for address in line.split()[0].split("-"))
            if "x" in line.split()[1] and "[vsyscall]" not in line:
                code[line] = os.pread(memory.fileno(), end - start, start)
    return code


@pytest.fixture
def start(tmp_path):
    """Starts a job with pipes, and kills what is left of it after the test."""
    jobs = []

    def start_job(*words):
        jobs.append(subprocess.Popen(words, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                                     preexec_fn=os.setpgrp))
        return jobs[-1]

    yield start_job
    for job in jobs:
        if job.poll() is None:
            os.killpg(job.pid, signal.SIGKILL)
        job.stdin.close()
        job.stdout.close()
        job.wait()


@pytest.fixture
def may_attach():
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    harness.need(os.geteuid() == 0 or not scope.exists() or int(scope.read_text()) == 0, "Yama forbids attaching")


def pid_when_ready(job):
    return int(job.stdout.readline().removeprefix("ready "))


def last_words(job):
    return job.communicate(timeout=harness.TIMEOUT)[0]


def answer_to(job, text):
    job.stdin.write(text)
    job.stdin.flush()
    return job.stdout.readline().strip()
