"""Each test runs on each kernel, all in one boot, and must leave no probe and no warning in the kernel's log."""
import os
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parent.parent / "system"))

import guest as guests  # noqa: E402
import harness  # noqa: E402

KERNELS = Path(os.environ.get("PROBECTL_KERNELS", Path.home() / ".cache/probectl/kernels"))
SERIES = ["this"] if guests.IS_THIS_MACHINE else (os.environ.get("PROBECTL_SERIES") or "6.1,6.12").split(",")
ARM64_SYSTEM = Path("/run/system")  # an arm64 guest's root, with every kernel
# What a slow emulator causes, not a probe.
HARMLESS = ("hrtimer: interrupt took", "perf: interrupt took too long", "clocksource", "sched: RT throttling",
            "sched: DL replenish", "Invalid ELF header magic")  # the last: busybox tries a packed module as it is


def pytest_collection_modifyitems(items):
    """With $PROBECTL_DEAL_FIXTURES, each fixture runs on only one of the kernels."""
    def is_dealt(item):
        choices = item.callspec.params if item.originalname == "test_fixture_passes_in_the_guest" else None
        return not choices or choices["booted"] == SERIES[sum(choices["fixture"].path.name.encode()) % len(SERIES)]
    if os.environ.get("PROBECTL_DEAL_FIXTURES"):
        items[:] = filter(is_dealt, items)


def kernel_of(series):
    if guests.IS_THIS_MACHINE:
        return guests.Kernel(ARM64_SYSTEM, os.uname().release)
    assert (KERNELS / series).is_dir(), f"{KERNELS / series} is missing; ./dev test-kernel downloads it"
    return guests.kernels_in(KERNELS / series)[0]


@pytest.fixture(scope="session", params=[pytest.param(each, marks=pytest.mark.xdist_group(each)) for each in SERIES])
def booted(request, tmp_path_factory):
    running = guests.Guest(kernel_of(request.param), tmp_path_factory.getbasetemp())
    yield running
    running.stop()


@pytest.fixture
def guest(booted):
    booted.log, booted.expected_warnings = [], []
    yield booted
    left = booted.events
    if left:
        booted.probectl("del", "*", status=None)
    assert not left
    warnings = [line for line in booted.log if int(line[1:line.index(">")]) % 8 <= 4]
    assert not [line for line in warnings if not any(text in line for text in (*HARMLESS, *booted.expected_warnings))]


@pytest.fixture(params=["dwarf", "btf"])
def types(request):
    """What to run probectl under, so that the kernel's types come from that source."""
    return guests.BTF_ALONE if request.param == "btf" else ()


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    """The folder of tests/kernel/programs, built."""
    folder = tmp_path_factory.mktemp("programs")
    for source in (guests.HERE / "programs").glob("*.c"):
        harness.compile_file(folder, source, "-O1", "-pthread", "-D_GNU_SOURCE")
    return folder


@pytest.fixture
def dummy(guest):
    """The module dummy is loaded, and has the interface d0."""
    guest.shell(guests.LOAD_DUMMY)
    yield
    guest.shell("[ ! -e /sys/module/dummy ] || rmmod dummy")


@pytest.fixture
def other_kernel(guest):
    kernels = guests.kernels_in(ARM64_SYSTEM) if guests.IS_THIS_MACHINE else map(kernel_of, SERIES)
    return next(kernel for kernel in kernels if kernel != guest.kernel and kernel.vmlinux.exists())
