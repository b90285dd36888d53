"""`probectl probe` takes the command lines of perf probe, among them every kind of example in its manual."""
import os
import subprocess
import uuid

import pytest

import harness
import processor
from harness import probectl

# Enough of a kernel for -k. Line 12 of schedule() has code, and sees `cpu`.
KERNEL = """\
const char linux_banner[] = "Linux";
void _text(void) {}
void update_rq_clock(int cpu) {}
void schedule(void)
{
\tint cpu = 3;
""" + "\n" * 9 + """\
\tupdate_rq_clock(cpu);
}
long schedule_timeout(long timeout) { return timeout; }
int main(void) {}
"""

PROGRAM = """\
#include <sys/sdt.h>
int freed;
void zfree(void *block, int size)
{
\tfreed += size;
}
static inline __attribute__((always_inline)) void always(int n) { freed += n; }
int main(void) { DTRACE_PROBE(hotspot, thread__sleep__end); always(1); always(2); zfree(0, 1); }
"""


@pytest.fixture(scope="module")
def vmlinux(tmp_path_factory):
    return harness.compile_source(tmp_path_factory.mktemp("kernel"), KERNEL, name="vmlinux")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    built = harness.compile_source(tmp_path_factory.mktemp("program"), PROGRAM, name="foo+bar")
    return built.rename(built.with_name("zsh"))


def events(*words):
    return [line.split()[0] for line in probectl("probe", "-n", *words).stdout.splitlines()]


@pytest.mark.parametrize("words, same_as, count", [
    (["schedule:12", "cpu"], "schedule:12 cpu", 1), (["--add=schedule:12 cpu"], "schedule:12 cpu", 1),
    (["schedule*"], "schedule*", 2), (["--add=schedule*"], "schedule*", 2),
    (["schedule;update_rq_clock*"], "schedule;update_rq_clock*", 1),
    (["--add=schedule;update_rq_clock*"], "schedule;update_rq_clock*", 1),
    (["-D", "schedule_timeout%return $retval"], "schedule_timeout%return $retval", 1)])
def test_the_kernel_examples_give_what_add_gives(vmlinux, words, same_as, count):
    output = probectl("probe", "-n", "-k", vmlinux, *words).stdout
    assert output == probectl("add", "-n", "-k", vmlinux, same_as).stdout
    assert len(output.splitlines()) == count and ":probe/schedule" in output


def test_line_shows_a_kernel_function(vmlinux):
    assert ":12    16          update_rq_clock(cpu);" in probectl("probe", "-k", vmlinux, "--line", "schedule").stdout


def test_a_program_is_named_by_x_or_by_a_first_absolute_path(program):
    assert events("-x", program, "zfree") == events(program, "zfree") == ["p:probe_zsh/zfree"]
    assert events(program, "-a", "zfree size", "-a", "main") == ["p:probe_zsh/zfree", "p:probe_zsh/main"]


def test_escapes_name_a_version_and_a_file_with_a_plus(program):
    oldest = processor.choose(x86_64="2.2.5", arm64="2.17")
    assert len(events("-x", "libc", rf"realpath\@GLIBC_{oldest}", "-k", "ignored")) >= 1
    assert len(events("-x", program, r"foo\+bar.c:5")) == 1


def test_an_sdt_probe_may_have_a_percent_sign(program):
    assert events("--target-ns", os.getpid(), "-x", program, "%sdt_hotspot:thread__sleep__end") == \
        events("-x", program, "sdt_hotspot:thread__sleep__end") != []


def test_target_ns_takes_the_file_that_the_other_process_sees(program, tmp_path):
    harness.need(harness.run("unshare", "-m", "true", status=None).returncode == 0, "mount namespaces need root")
    seen = harness.compile_source(tmp_path, "int main(void) {}", name="app")
    (tmp_path / "link").symlink_to(seen)
    script = 'mount --bind "$0" "$1" && echo ready && read line'
    with subprocess.Popen(["unshare", "-m", "sh", "-c", script, program, seen], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as inside:
        assert inside.stdout.readline() == b"ready\n"
        line = probectl("probe", "--target-ns", inside.pid, "-x", tmp_path / "link", "-D", "zfree").stdout
        assert os.path.samefile(line.split()[1].rpartition(":")[0], program)


def test_funcs_and_vars_take_filters(program):
    for words in (["-F", "z*"], ["--funcs=z*"], ["-F", "--filter", "*free & !_*"]):
        assert probectl("probe", "-x", program, *words).stdout == "zfree\n"
    shown = probectl("probe", "-x", program, "-V", "zfree", "--externs", "--filter", "!b*").stdout
    assert "int size" in shown and "int freed" in shown and "block" not in shown


def test_limits_are_passed_on(program):
    assert len(events("-x", program, "always")) == 2
    assert "limit of 1" in probectl("probe", "-nx", program, "--max-probes=1", "always", status=1).stderr
    probectl("probe", "-nx", program, "--no-inlines", "always", status=1)


def test_verbose_shows_the_command_that_it_stands_for(program):
    assert f"probectl add -x {program} -n -- 'zfree size'" in probectl("probe", "-vn", program, "zfree", "size").stderr


def test_a_probe_is_added_listed_replaced_and_deleted(program):
    harness.need_engine("kernel")
    name = f"perf_{uuid.uuid4().hex[:12]}"
    try:
        probectl("probe", program, f"{name}=zfree", "size")
        probectl("probe", program, f"{name}=main", status=1)
        probectl("probe", "-f", program, f"{name}=main")
        probectl("probe", "-n", "-d", name)
        assert f"{name}=main" in probectl("probe", f"--list={name}").stdout
    finally:
        probectl("probe", f"--del={name}*")
    assert probectl("probe", "-l", name).stdout == ""


@pytest.mark.parametrize("words, text", [
    (["--cache", "-l"], "--cache is not supported"), (["--symfs", "/", "f"], "--symfs is not supported"),
    (["--no-demangle", "-F"], "--no-demangle is not supported"), (["-L", "f", "-V", "f"], "-L and -V"),
    (["-l", "-a", "f"], "-l and -a"), (["-q", "-v", "f"], "-q and -v"), (["--externs", "f"], "only to -V"),
    (["-V", "f", "g"], "no use for 'g'"), (["--target-ns", "1", "f"], "needs -x"), (["-Z"], "'-Z'"), ([], "needs")])
def test_what_cannot_be_done_is_refused_by_name(words, text):
    assert text in probectl("probe", *words, status=2).stderr
