"""What the tests must know of the processor that they run on."""
import platform
from pathlib import Path

import pytest

NAME = {"aarch64": "arm64"}.get(platform.machine(), platform.machine())
IS_ARM64 = NAME == "arm64"
TRIPLE = f"{platform.machine()}-linux-gnu"
# As probectl spells them: those of the first integer arguments, and that of the result.
ARG1, ARG2, ARG3, ARG4 = ARGUMENTS = ("%x0", "%x1", "%x2", "%x3") if IS_ARM64 else ("%di", "%si", "%dx", "%cx")
RESULT = "%x0" if IS_ARM64 else "%ax"
TRAPS = "0xd4200000" if IS_ARM64 else "0xcccccccc"  # four bytes of breakpoints
ENGINES = "kernel,ptrace" if IS_ARM64 else "kernel,ptrace,jump"
# A skip for this reason says nothing against the machine, so CI allows it.
BY_NATURE = "not on this processor"


def choose(*, x86_64, arm64):
    return arm64 if IS_ARM64 else x86_64


def has(feature):
    """One of those in /proc/cpuinfo."""
    return feature in Path("/proc/cpuinfo").read_text().split()


def only_if(condition, reason):
    return pytest.mark.skipif(not condition, reason=f"{BY_NATURE}: {reason}")


def x86_64_only(reason):
    return only_if(not IS_ARM64, reason)


def need_watchpoints(engine):
    if IS_ARM64 and engine == "kernel":
        pytest.skip(f"{BY_NATURE}: only ptrace can watch variables")
