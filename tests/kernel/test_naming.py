"""Kernel addresses get the right names, or none and a reason."""
import pytest

import guest as guests
import processor
from guest import DROP_CARRIER

WITHOUT_CAP_SYSLOG = ("setpriv", "--bounding-set=-syslog")
# On x86-64, dev_change_carrier makes a tail call.
CALLERS = processor.choose(x86_64=["carrier_store"], arm64=["dev_change_carrier", "carrier_store"])
BUSY_IN_KERNEL = ("dd", "if=/dev/urandom", "of=/dev/null", "bs=64k", "count=200", "status=none")


@pytest.fixture
def restrict(guest):
    yield lambda level: guest.shell(f"echo {level} >/proc/sys/kernel/kptr_restrict")
    guest.shell("echo 0 >/proc/sys/kernel/kptr_restrict")


def symbols_of(guest):
    """For each name, its addresses and modules."""
    table = {}
    for address, _, name, *module in map(str.split, guest.shell("cat /proc/kallsyms").stdout.splitlines()):
        table.setdefault(name, []).append((int(address, 16), module[0] if module else "[kernel]"))
    return table


def kernel_frames(record):
    return [frame for frame in record["stack"] if int(frame["address"], 16) >> 63 and not frame.get("inlined")]


def assert_named_rightly(frames, table):
    for frame in frames:
        assert (int(frame["address"], 16) - frame["offset"], frame["dso"]) in table[frame["symbol"]], frame
        assert frame["offset"] < 0x4000, frame


def carrier_stack(guest, folder, under):
    recording = guest.record(folder, "-g", "-m", "dummy", "-e", "dummy_change_carrier dev->name", "sh", "-c",
                             DROP_CARRIER, under=under)
    assert recording.values("name") == ["d0"]
    return recording, kernel_frames(recording.hits()[0])


def noted(recording):
    return " ".join(str(record) for record in recording.records if record["type"] not in ("hit", "call", "sample"))


@pytest.mark.parametrize("level", [0, 1])
def test_root_gets_names_for_the_kernel_and_modules(guest, dummy, types, restrict, level, tmp_path):
    table = symbols_of(guest)
    restrict(level)
    recording, frames = carrier_stack(guest, tmp_path, types)
    assert_named_rightly(frames, table)
    assert [frame["symbol"] for frame in frames[:1 + len(CALLERS)]] == ["dummy_change_carrier", *CALLERS]
    assert frames[0]["offset"] in (0, 4), "the entry, or just past its endbr64"
    assert "kallsyms" not in recording.stderr
    if not types:
        assert frames[0]["file"].endswith("dummy.c") and frames[len(CALLERS)]["file"].endswith("net-sysfs.c")


@pytest.mark.parametrize("level, under, cure", [(2, (), "kptr_restrict=1"), (1, WITHOUT_CAP_SYSLOG, "CAP_SYSLOG")])
def test_hidden_addresses_get_no_names_and_a_reason(guest, dummy, restrict, level, under, cure, tmp_path):
    restrict(level)
    recording, frames = carrier_stack(guest, tmp_path, (*guests.BTF_ALONE, *under))
    assert len(frames) > 3
    assert {(frame["symbol"], frame["dso"]) for frame in frames} == {(None, None)}
    assert cure in recording.stderr and cure in noted(recording)


def test_vmlinux_names_the_kernel_when_addresses_are_hidden(guest, dummy, restrict, tmp_path):
    table = symbols_of(guest)
    restrict(2)
    recording, (in_module, *frames) = carrier_stack(guest, tmp_path, ())
    assert (in_module["symbol"], in_module["dso"]) == (None, None)
    assert frames[0]["symbol"] == CALLERS[0]
    assert_named_rightly(frames, table)
    assert "kptr_restrict" in recording.stderr and "kptr_restrict" in noted(recording)


def test_kernel_probes_work_when_addresses_are_hidden(guest, types, restrict, programs, tmp_path):
    restrict(2)
    recording = guest.record(tmp_path, "-K", "-e", "do_sys_openat2() dfd filename", programs / "opener", "/missing",
                             under=types)
    call = recording.hits()[-1]
    assert (call["args"], call["retval"]) == ({"dfd": -100, "filename": "/missing"}, -2)


@pytest.mark.parametrize("place", ["do_filp_open", "do_filp_open()", "do_filp_open%return"])
def test_a_kernel_stack_is_joined_to_the_programs(guest, programs, tmp_path, place):
    recording = guest.record(tmp_path, "-g", "-K", "-e", place, "-e", "outer=do_sys_openat2()", programs / "opener",
                             "/missing", under=guests.BTF_ALONE)
    names = [frame["symbol"] for frame in recording.hits(place)[-1]["stack"]]
    dispatcher = processor.choose(x86_64="do_syscall_64", arm64="do_el0_svc")
    wanted = ["do_sys_openat2", f"{guests.SYS}_openat", dispatcher, "visit", "main"]
    assert [name for name in names if name in wanted] == wanted
    assert names[0] == ("do_sys_openat2" if "%" in place else "do_filp_open")


@pytest.mark.parametrize("level", [0, 2])
def test_samples_in_the_kernel_are_named(guest, restrict, level, tmp_path):
    table = symbols_of(guest)
    restrict(level)
    recording = guest.record(tmp_path, "--sample", "200", "-g", *BUSY_IN_KERNEL)
    frames = [frame for record in recording.records if record["type"] == "sample" for frame in kernel_frames(record)]
    named = [frame for frame in frames if frame["symbol"]]
    assert_named_rightly(named, table)
    assert "get_random_bytes_user" in {frame["symbol"] for frame in named}


def test_a_module_loaded_during_the_run_is_named(guest, tmp_path):
    recording = guest.record(tmp_path, "-g", "-K", "-e", "netif_carrier_off", "sh", "-ec",
                             f"{guests.LOAD_DUMMY}; {DROP_CARRIER}", under=guests.BTF_ALONE)
    table = symbols_of(guest)
    guest.shell("rmmod dummy")
    frames = kernel_frames(recording.hits()[-1])
    assert frames[1]["symbol"] == "dummy_change_carrier"
    assert_named_rightly(frames, table)
