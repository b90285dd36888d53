"""What the kernel will not probe, each with its own reason."""
import os
import re

import pytest

import guest as guests
import harness
import processor
from processor import ARG3

NOTRACE = "Could not probe notrace function"
TRAP_HANDLER = processor.choose(x86_64="do_int3", arm64="el1h_64_sync_handler")


@pytest.mark.parametrize("function, reason", [
    (TRAP_HANDLER, "blacklist"), ("notify_die", "blacklist"), ("start_kernel", "init code"),
    ("ring_buffer_write", "notrace")])
def test_a_refused_function_gets_its_reason(guest, types, tmp_path, function, reason):
    guest.expected_warnings = [NOTRACE]
    if types and function == "notify_die":
        guest.shell("mountpoint -q /sys/kernel/debug || mount -t debugfs none /sys/kernel/debug")
    assert reason in guest.record(tmp_path, "-K", "-e", function, "true", under=types, status=125).stderr


def test_add_gives_the_reason_too(guest):
    guest.expected_warnings = [NOTRACE]
    result = guest.probectl("add", "vfs_read", TRAP_HANDLER, under=guests.BTF_ALONE, status=1)
    assert "blacklist" in result.stderr


def test_under_a_glob_refused_functions_are_skipped_and_counted(guest, types, programs, tmp_path):
    guest.expected_warnings = [NOTRACE]
    # Beside do_sys_open*, it matches do_syscall_64 or el1h_64_sync*.
    glob = processor.choose(x86_64="do_sys[c_][ao][lp]*", arm64="[de][ol][_1][sh][y_][s6][_4][o_][ps]*")
    recording = guest.record(tmp_path, "-K", "-e", glob, programs / "opener", under=types)
    assert re.search(r"skipped \d+ places? \(.*\d+ blacklisted", recording.stderr)
    assert "do_sys_openat2" in {hit["func"] for hit in recording.hits()}


def test_a_glob_of_notrace_functions_does_not_flood_the_kernels_log(guest, tmp_path):
    guest.expected_warnings = [NOTRACE]
    recording = guest.record(tmp_path, "-K", "-e", "ring_buffer_*", "true", under=guests.BTF_ALONE, status=None)
    assert "notrace" in recording.stderr
    assert sum(NOTRACE in line for line in guest.log) == 1


def test_a_vmlinux_of_another_kernel_is_refused_but_for_a_dry_run(guest, other_kernel, tmp_path):
    vmlinux = other_kernel.vmlinux
    assert "build id" in guest.record(tmp_path, "-k", vmlinux, "-e", "vfs_read", "true", status=125).stderr
    assert "build id" in guest.probectl("add", "-k", vmlinux, "vfs_read", status=1).stderr
    assert f"count={ARG3}" in harness.probectl("add", "-n", "-k", vmlinux, "vfs_read count").stdout


@processor.x86_64_only("an arm64 guest cannot boot another")
def test_lockdown_is_named(guest, tmp_path):
    """It cannot be undone, so this has a boot of its own."""
    locked = guests.Guest(guest.kernel, tmp_path)
    try:
        locked.shell("mount -t securityfs none /sys/kernel/security\n"
                     "echo confidentiality >/sys/kernel/security/lockdown")
        result = locked.record(tmp_path, "-K", "-e", "vfs_read", "true", under=guests.BTF_ALONE, status=125)
    finally:
        locked.stop()
    assert "is in confidentiality lockdown" in result.stderr


def test_a_kernel_without_kprobes_says_so(tmp_path):
    """Both guests have them, so this asks the host, which may or may not."""
    result = harness.record(tmp_path, "-K", "-e", "vfs_read", "true", status=None)
    assert ("has no kprobes" in result.stderr) != os.path.exists(f"{guests.TRACEFS}/kprobe_events")
