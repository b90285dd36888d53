"""What kprobes and kretprobes report."""
import re

import pytest

import guest as guests
import harness
import manual
import processor
from guest import LARGE_FILE, SYS
from processor import ARG1, ARG2

OPEN = "do_sys_openat2"


def of_file(recording, name, probe=None):
    hit, = [hit for hit in recording.hits(probe) if hit["args"].get("filename") == name]
    return hit


def line_that_calls(guest, function, callee):
    """Line numbers change with each update of the kernel, so binutils is asked."""
    code = harness.run("objdump", "-d", f"--disassemble={function}", guest.vmlinux).stdout
    address = re.search(rf"^(\w+):.*\b(call|bl)\b.*<{callee}>", code, re.MULTILINE)[1]
    outermost = harness.run("eu-addr2line", "-i", "-e", guest.vmlinux, address).stdout.split()[-1]
    return re.search(r"\w+\.c:\d+", outermost)[0]


def test_the_example_in_the_manual_prints_what_is_shown(guest):
    words, shown = manual.only_example_in("doc/kernel.md")
    manual.assert_shown("doc/kernel.md", shown, guest.probectl("record", *words, status=1).stdout)


def test_parameters_and_members_are_read_at_entry(guest, types, tmp_path):
    recording = guest.record(tmp_path, "--kernel", "-e", f"{OPEN} dfd filename how->flags", "cat", "/etc/passwd",
                             under=types)
    assert of_file(recording, "/etc/passwd")["args"] == {"dfd": -100, "filename": "/etc/passwd", "flags": LARGE_FILE}
    assert recording.end["lost"] == 0


def test_a_return_probe_shows_the_error_for_a_missing_file(guest, types, programs, tmp_path):
    recording = guest.record(tmp_path, "-K", "-e", f"back={OPEN}%return $retval filename", "-e", f"call={OPEN}()",
                             programs / "opener", "/missing", "/etc/passwd", under=types)
    assert of_file(recording, "/missing", "back")["args"]["retval"] == -2
    assert of_file(recording, "/missing", "call")["retval"] == -2
    call = of_file(recording, "/etc/passwd", "call")
    assert (call["args"]["dfd"], call["retval"]) == (-100, 3)
    assert call["duration_ns"] > 0
    assert recording.end["unpaired"] == 0


def test_a_line_probe_shows_a_local(guest, programs, tmp_path):
    line = line_that_calls(guest, OPEN, "fd_install")
    recording = guest.record(tmp_path, "-K", "-e", f"{line} fd f->f_path.dentry->d_iname:string",
                             programs / "opener", "/etc/passwd", "/missing")
    assert recording.hits()[-1]["args"] == {"fd": 3, "d_iname": "passwd"}


def test_inlined_copies_are_probed(guest, programs, tmp_path):
    """do_sys_open has a symbol, but the system calls have their own copies."""
    recording = guest.record(tmp_path, "-K", "-e", "do_sys_open filename flags", programs / "opener", "/missing")
    assert of_file(recording, "/missing")["args"]["flags"] == LARGE_FILE


def running_address(guest, name):
    """As the kernel lists it; or, where it lists no data, by its distance from the code."""
    if listed := guest.shell(f"sed -n '/ {name}$/p' /proc/kallsyms").stdout:
        return f"0x{listed.split()[0]}"
    linked = harness.run("sh", "-c", f"nm -p {guest.kernel.vmlinux} | grep -E ' (_stext|{name})$'").stdout
    linked = {symbol: int(address, 16) for address, _, symbol in map(str.split, linked.splitlines())}
    text = int(guest.shell("grep -m 1 ' _stext$' /proc/kallsyms").stdout.split()[0], 16)
    return hex(text + linked[name] - linked["_stext"])


def test_globals_are_read_under_kaslr(guest, programs, tmp_path):
    recording = guest.record(tmp_path, "-K", "-e", f"{OPEN} sysctl_nr_open init_uts_ns.name.release at=&init_task",
                             programs / "opener")
    assert recording.hits()[0]["args"] == {"sysctl_nr_open": int(guest.shell("cat /proc/sys/fs/nr_open").stdout),
                                           "release": guest.release, "at": running_address(guest, "init_task")}


def test_each_static_function_of_one_name_is_probed(guest, tmp_path):
    """Many drivers have a type_show; the network's gets a device whose name is that of the interface."""
    recording = guest.record(tmp_path, "-K", "-e", "all=type_show", "-e", "net=type_show@net-sysfs.c dev->kobj.name",
                             "cat", "/sys/class/net/lo/type", "/sys/devices/software/type")
    assert len({hit["site"] for hit in recording.hits("all")}) == len(recording.hits("all")) == 2
    assert recording.values("name", "net") == ["lo"]


def test_conditions_choose_hits(guest, types, programs, tmp_path):
    recording = guest.record(tmp_path, "-K", "-e", f'{OPEN}() filename if $retval < 0 && filename ~ "/m*"',
                             programs / "opener", "/missing", "/absent", "/mnt", under=types)
    assert recording.values("filename") == ["/missing"]
    assert recording.end["filtered"] >= 2


def test_symbols_and_registers_need_neither_dwarf_nor_btf(guest, programs, tmp_path):
    recording = guest.record(tmp_path, "-K", "-e", f"{OPEN} dfd={ARG1}:s32 filename=+0({ARG2}):string@user",
                             programs / "opener", "/missing", under=guests.SYMBOLS_ALONE)
    assert of_file(recording, "/missing")["args"]["dfd"] == -100
    refused = guest.record(tmp_path, "-K", "-e", f"{OPEN} dfd", "true", under=guests.SYMBOLS_ALONE, status=125)
    assert "-dbg" in refused.stderr


def test_a_uprobe_and_a_kprobe_come_in_time_order(guest, programs, tmp_path):
    paths = [f"/missing-{number}" for number in range(20)]
    recording = guest.record(tmp_path, "-e", "visit filename=path", "-K", "-e", f'{OPEN} filename if filename ~ "/m*"',
                             programs / "opener", *paths)
    hits = recording.hits()
    assert [(hit["func"], hit["args"]["filename"]) for hit in hits] == [
        (func, path) for path in paths for func in ("visit", OPEN)]
    assert [hit["ns"] for hit in hits] == sorted(hit["ns"] for hit in hits)


def test_calls_that_fork_and_exec_are_paired(guest, tmp_path):
    recording = guest.record(tmp_path, "-K", "-e", f"exec={SYS}_execve()", "-e", "fork=kernel_clone()",
                             "sh", "-c", "/bin/true; /bin/true; :", under=guests.BTF_ALONE)
    assert [call["retval"] for call in recording.hits("exec")] == [0, 0]
    assert [call["retval"] for call in recording.hits("fork")] == [call["pid"] for call in recording.hits("exec")]


def test_missed_hits_are_reported(guest, programs, tmp_path):
    recording = guest.record(tmp_path, "-K", "-e", "do_futex%return", programs / "crowd", under=guests.BTF_ALONE)
    assert recording.end["lost"] > 0
    assert recording.end["hits"] + recording.end["lost"] >= 700
    assert "the kernel missed" in recording.stderr


STALE = int.from_bytes(b"stale!!!", "little")
# The system call's second argument, from the registers that its entry was given.
POINTER = processor.choose(x86_64="regs->si", arm64="regs->regs[1]")
# For each read, the value behind a good pointer, and that behind the pointer to zeros.
READS = {
    f"*(u64*){POINTER}@user": (STALE, 0),
    f"*(u64*){POINTER}": (STALE, 0),
    f"((u16*){POINTER})[3]@user": (STALE >> 48, 0),
    f"(char*){POINTER}@user": ("stale!!!stale!!!", ""),
}
# Zeros; null; unmapped; not canonical; mapped but never touched; running into an unmapped page.
FAILURES = ["null pointer", "fault", "fault", "fault", "fault"]


def outcomes(recording, probe):
    return [hit.get("notes", {}).get("v", hit["args"]["v"]) for hit in recording.hits(probe)]


def expected(good, zero):
    return [each for bad in (zero, *FAILURES) for each in (good, bad)]


@pytest.mark.parametrize("together", [False, True], ids=["alone", "together"])
def test_a_failed_load_is_told_from_a_zero_at_entry(guest, programs, tmp_path, together):
    """A failed load leaves the bytes of the hit before. Alone, a probe's layout is not padded by another's."""
    for reads in [list(READS)] if together else [[read] for read in READS]:
        options = [word for n, read in enumerate(reads) for word in ("-e", f"p{n}={SYS}_openat2 v={read}")]
        recording = guest.record(tmp_path, "-K", *options, programs / "open_badly", under=guests.BTF_ALONE)
        for n, read in enumerate(reads):
            assert outcomes(recording, f"p{n}") == expected(*READS[read]), read


@processor.x86_64_only("it relies on what x86-64's entry code keeps in %bx")
def test_a_failed_load_is_told_from_a_zero_at_return(guest, programs, tmp_path):
    """At a return, 8 bytes are off the stack; a raw fetch reaches the caller's registers, which %bx still holds."""
    fetches = {"word": ("+u0(+104(%bx)):u64", STALE, 0), "again": ("+u0(+104(%bx)):u64", STALE, 0),
               "text": ("+u0(+104(%bx)):string", "stale!!!stale!!!", "")}
    for names in ["word"], list(fetches):
        options = [word for name in names for word in ("-e", f"{name}={SYS}_openat2%return v={fetches[name][0]}")]
        recording = guest.record(tmp_path, "-K", *options, programs / "open_badly", under=guests.BTF_ALONE)
        for name in names:
            assert outcomes(recording, name) == expected(*fetches[name][1:]), name
