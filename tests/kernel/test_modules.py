"""Probes in modules."""
import pytest

import guest as guests
import harness
import processor
from guest import DROP_CARRIER, LOAD_DUMMY

SPEC = "dummy_change_carrier dev->name new_carrier"
HIT = [{"name": "d0", "new_carrier": False}]


def arguments(recording):
    return [hit["args"] for hit in recording.hits()]


def test_a_module_is_found_by_name(guest, dummy, types, tmp_path):
    assert arguments(guest.record(tmp_path, "-m", "dummy", "-e", SPEC, "sh", "-c", DROP_CARRIER, under=types)) == HIT


def test_a_name_or_a_glob_for_the_kernel_points_to_the_module_that_has_it(guest, dummy):
    def said(name, status):
        return guest.probectl("record", "-n", "-K", "-e", name, "true", under=guests.BTF_ALONE, status=status).stderr
    assert "give -m dummy" in said("dummy_change_carrier", 125)
    assert "after -m dummy" in said("*_change_carrier", 0)


def test_a_loaded_module_needs_no_file(guest, dummy, tmp_path):
    recording = guest.record(tmp_path, "-m", "dummy", "-e", SPEC, "sh", "-c", DROP_CARRIER,
                             under=guests.hiding("/usr/lib/debug", "/lib/modules"))
    assert arguments(recording) == HIT


@pytest.mark.parametrize("form", ["installed", "debug", "gzip", "zstd"])
def test_a_module_is_found_by_path(guest, dummy, tmp_path, form):
    path = guest.kernel.dummy_module("lib" if form == "installed" else "usr/lib/debug/lib")
    if form in ("gzip", "zstd"):
        harness.need_programs(form)
        packed = tmp_path / ("renamed.ko.gz" if form == "gzip" else "renamed.ko.zst")
        harness.run("sh", "-c", f"{form} <{path} >{packed}")
        path = packed
    assert arguments(guest.record(tmp_path, "-m", path, "-e", SPEC, "sh", "-c", DROP_CARRIER)) == HIT


def test_lines_globals_and_returns_work_in_a_module(guest, dummy, tmp_path):
    recording = guest.record(tmp_path, "-m", "dummy", "-e", "line=dummy_change_carrier:2 new_carrier numdummies",
                             "-e", "call=dummy_change_carrier() dev->name", "sh", "-c", DROP_CARRIER)
    is_unlisted = processor.IS_ARM64 and " numdummies" not in guest.shell("grep dummy /proc/kallsyms").stdout
    assert arguments(recording) == [{"new_carrier": False, "numdummies": None if is_unlisted else 0}, {"name": "d0"}]
    assert recording.hits("call")[0]["retval"] == 0


def test_probes_wait_for_a_module_and_see_its_init_section(guest, types, tmp_path):
    guest.expected_warnings = ["might be able to register after"]
    recording = guest.record(tmp_path, "-m", "dummy", "-e", "dummy_init_module", "-e", SPEC,
                             "sh", "-ec", f"{LOAD_DUMMY}; {DROP_CARRIER}; rmmod dummy", under=types)
    assert "waiting" in recording.stderr
    assert [hit["func"] for hit in recording.hits()] == ["dummy_init_module", "dummy_change_carrier"]
    assert arguments(recording)[1:2] == HIT


def test_a_notrace_function_is_refused_before_its_module_is_loaded(guest, tmp_path):
    """The kernel would take the probe, and drop it at loading with a word in its log alone."""
    assert "notrace" in guest.record(tmp_path, "-m", "dummy", "-e", "dummy_cleanup_module", "true", status=125).stderr


def test_init_code_of_a_loaded_module_is_refused(guest, dummy, tmp_path):
    result = guest.record(tmp_path, "-m", "dummy", "-e", "dummy_init_module", "true", status=125)
    assert "init code" in result.stderr


def test_a_module_that_does_not_exist_is_an_error(guest, tmp_path):
    result = guest.record(tmp_path, "-m", "dumy", "-e", SPEC, "true", status=125)
    assert "no module 'dumy'" in result.stderr and "dummy" in result.stderr
    assert "built into the kernel" in guest.probectl("add", "-m", "ext4", "ext4_create", status=1).stderr


def test_a_module_of_another_kernel_is_refused(guest, dummy, other_kernel, tmp_path):
    path = other_kernel.dummy_module("usr/lib/debug/lib")
    assert "build id" in guest.record(tmp_path, "-m", path, "-e", SPEC, "true", status=125).stderr
    guest.shell("rmmod dummy")
    assert "another kernel" in guest.record(tmp_path, "-m", path, "-e", SPEC, "true", status=125).stderr
