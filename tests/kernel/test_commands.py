"""add, list, del, funcs, lines and vars, on the kernel and its modules."""
import re

import guest as guests
import harness
from guest import DROP_CARRIER, LARGE_FILE, TRACEFS


def trace(guest, command):
    """What ftrace itself shows of the added events."""
    return guest.shell(f"""
        echo >{TRACEFS}/trace; echo 1 >{TRACEFS}/events/probe/enable
        {command}
        echo 0 >{TRACEFS}/events/probe/enable; cat {TRACEFS}/trace""").stdout


def test_added_events_are_ordinary_kprobes(guest, types, programs, tmp_path):
    guest.probectl("add", "do_sys_openat2 dfd filename:string how->flags start=filename:u8[2]@user",
                   "do_sys_openat2%return $retval", under=types)
    assert "probe:do_sys_openat2__return" in guest.probectl("list").stdout
    text = trace(guest, f"{programs}/opener /missing")
    assert re.search(rf'dfd=-100 filename="/missing" flags={LARGE_FILE} start=\{{47,109\}}\n.* retval=-2\n', text)
    recording = guest.record(tmp_path, "-e", "probe:do_sys_openat2", programs / "opener", "/missing", under=types)
    assert recording.values("filename")[-1] == "/missing"
    guest.probectl("del", "do_sys_openat2*")


def test_a_config_file_adds_to_the_kernel_and_a_module(guest, dummy, tmp_path):
    config = tmp_path / "probes"
    config.write_text("[kernel]\ncarrier_store len\n[module dummy]\ndummy_change_carrier dev->name:string\n")
    guest.probectl("add", "-c", config)
    assert re.search(r'len=2\n.* name="d0"\n', trace(guest, DROP_CARRIER))
    assert "[module dummy]" in guest.probectl("list", "--format", "config").stdout
    guest.probectl("del", "-c", config)


def test_the_next_command_removes_a_killed_run_and_says_so_once(guest, tmp_path):
    """It is here because no other test can heal the run first in a guest."""
    guest.record(tmp_path, "-K", "-e", "do_sys_openat2", "sh", "-c", "kill -9 $PPID", status=128 + 9)
    assert guest.events
    guest.shell(f"for log in first second; do {harness.probectl_path()} list 2>$log; done", cwd=tmp_path)
    assert len(harness.HEALING_NOTE.findall((tmp_path / "first").read_text())) == 1
    assert "killed" not in (tmp_path / "second").read_text() and not guest.events


def test_a_quiet_command_removes_a_killed_run_without_a_note(guest, tmp_path):
    guest.record(tmp_path, "-K", "-e", "do_sys_openat2", "sh", "-c", "kill -9 $PPID", status=128 + 9)
    assert guest.events
    guest.shell(f"{harness.probectl_path()} funcs -q -x libc mkfifo 2>log", cwd=tmp_path)
    assert (tmp_path / "log").read_text() == "" and not guest.events


def test_funcs_and_vars_show_types(guest, types):
    assert re.search(r"do_sys_openat2\(int dfd, ", guest.probectl("funcs", "do_sys_open*", under=types).stdout)
    assert re.search(r"struct open_how \* *how|how +struct open_how \*",
                     guest.probectl("vars", "do_sys_openat2", under=types).stdout)
    assert "new_carrier" in guest.probectl("funcs", "-m", "dummy", "*carrier", under=types).stdout


def test_lines_are_listed_without_the_source(guest):
    result = guest.probectl("lines", "-m", "dummy", "dummy_change_carrier")
    assert "dummy.c" in result.stdout + result.stderr
    assert len(result.stdout.splitlines()) >= 3


def test_vmlinux_is_found_in_a_debug_folder_and_by_debuginfod(guest, tmp_path):
    """A global needs DWARF. The client's cache is filled beforehand, as the file is too large to copy here."""
    build_id = re.search(r"Build ID: (\w+)", harness.run("eu-readelf", "-n", guest.vmlinux).stdout)[1]
    (tmp_path / build_id).mkdir()
    (tmp_path / build_id / "debuginfo").symlink_to(guest.vmlinux)
    (tmp_path / "vmlinux").symlink_to(guest.vmlinux)
    words = "add", "-n", "vfs_read sysctl_nr_open"
    assert "BTF has only parameters" in guest.probectl(*words, under=guests.BTF_ALONE, status=1).stderr
    assert "sysctl_nr_open=@" in guest.probectl(*words, "--debug-dir", tmp_path, under=guests.BTF_ALONE).stdout
    client = "env", f"DEBUGINFOD_URLS=file://{tmp_path}", f"DEBUGINFOD_CACHE_PATH={tmp_path}"
    assert "sysctl_nr_open=@" in guest.probectl(*words, under=(*guests.BTF_ALONE, *client)).stdout
