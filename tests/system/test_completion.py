"""Tab completion, typed into real shells on a terminal."""
import os
import pty
import re
import select
import shlex
import subprocess
from pathlib import Path

import pytest

import harness

COMPLETION = harness.TESTS.parent / "completion"
SOURCE = """namespace shop { struct Cart { int add(int amount) { return amount; } }; }
int visits;
int parse_header(const char *name, int length) { return length; }
int main() { return shop::Cart().add(1); }
"""
SHOW = r"""show() { printf '%s\n' "$@" >words; PS1=shown'>'; }"""
SHELLS = {
    "bash": (["bash", "--norc", "-i"], f"source {shlex.quote(str(COMPLETION))}/probectl.bash"),
    "zsh": (["zsh", "-fi"], f"bindkey -e; fpath+=({shlex.quote(str(COMPLETION))}); autoload compinit; compinit -uD"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return harness.compile_source(tmp_path_factory.mktemp("completion"), SOURCE, name="server", suffix=".cc").parent


def read_until(terminal, text):
    seen = b""
    while text not in seen:
        assert select.select([terminal], [], [], harness.TIMEOUT)[0], seen
        seen += os.read(terminal, 4096)
    return seen.decode(errors="replace")


def completed(shell, folder, before, after):
    """The words that the line has after a tab between `before` and `after`."""
    harness.need_programs(shell)
    command, setup = SHELLS[shell]
    terminal, inside = pty.openpty()
    path = f"{Path(harness.probectl_path()).parent}:{os.environ['PATH']}"
    env = {"PATH": path, "TERM": "xterm", "HOME": str(folder), "INPUTRC": "/dev/null", "PS1": "ready>"}
    with subprocess.Popen(command, cwd=folder, env=env, stdin=inside, stdout=inside, stderr=inside,
                          start_new_session=True) as process:
        try:
            read_until(terminal, b"ready>")
            os.write(terminal, f"{setup}; {SHOW}; PS1=set'>'\n".encode())
            read_until(terminal, b"set>")
            back, home = "\x02" * len(after), "\x01"
            os.write(terminal, f"probectl {before}{after}{back}\t{home}show \n".encode())
            read_until(terminal, b"shown>")
        finally:
            process.kill()
            os.close(terminal)
            os.close(inside)
    return (folder / "words").read_text().splitlines()[1:]


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("before, after, words", [
    ("doc", "", ["doctor"]),
    ("help rep", "", ["help", "report"]),
    ("vars --ext", "", ["vars", "--externs"]),
    ("record --engine pt", "", ["record", "--engine", "ptrace"]),
    ("record --engine j", "", ["record", "--engine", "jump"]),
    ("script --format ht", "", ["script", "--format", "html"]),
    ("report --sort host,cal", "", ["report", "--sort", "host,caller"]),
    ("report --stats du", "", ["report", "--stats", "duration"]),
    ("funcs -x ./server.c", "", ["funcs", "-x", "./server.cc"]),
    ("vars -x ./server pars", "", ["vars", "-x", "./server", "parse_header"]),
    ("lines -x ~/server shop::C", "", ["lines", "-x", "{folder}/server", "shop::Cart::add"]),
    ("add -x ./server 'parse_header name len", "", ["add", "-x", "./server", "parse_header name length"]),
    ("add -x ./server parse_header\\ n=vis", "", ["add", "-x", "./server", "parse_header n=visits"]),
    ("record -ge pars", " ./server", ["record", "-ge", "parse_header", "./server"]),
    ("record -g -e slow=pars", " ./server", ["record", "-g", "-e", "slow=parse_header", "./server"])])
def test_tab_completes(shell, folder, before, after, words):
    assert completed(shell, folder, before, after) == [word.format(folder=folder) for word in words]


def test_a_target_that_cannot_be_read_gives_no_candidates_and_no_noise(folder):
    result = harness.probectl("complete", 4, "vars", "-x", "./missing", "pa", cwd=folder)
    assert result.stdout + result.stderr == ""


@pytest.mark.parametrize("command", ["record", "add", "list", "del", "funcs", "lines", "vars", "script", "report",
                                     "doctor", "probe"])
def test_the_options_offered_are_those_that_the_help_lists(command):
    listed = re.findall(r"^  (?:-\w,|   ) (--[a-z-]+)", harness.probectl(command, "--help").stdout, re.M)
    assert "--help" in listed
    assert harness.probectl("complete", 2, command, "-").stdout.split() == listed


def test_the_recorded_programs_own_options_are_left_to_the_shell(folder):
    assert harness.probectl("complete", 3, "record", "./server", "--e", cwd=folder, status=1).stdout == ""
