"""A QEMU guest that stays up and runs one command after another. A serial line says when; files carry the rest.

Under ./dev test-arm64, pytest is in the guest itself, and a pipe takes the place of the serial line.
"""
import itertools
import os
import select
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest

import harness
import processor

HERE = Path(__file__).resolve().parent
TRACEFS = "/sys/kernel/tracing"
TIMEOUT = 300
IS_THIS_MACHINE = bool(os.environ.get("PROBECTL_IN_GUEST"))
USE_SERIAL_LINE = "exec </dev/ttyS1 >/dev/ttyS1; stty raw -echo"
AGENT = """
for name in ip modprobe rmmod insmod; do ln -sf /run/busybox /run/$name; done
export PATH=/run:$PATH
echo ready
while read -r job && [ -n "$job" ]; do
    sh -e "$job.sh" </dev/null >"$job.out" 2>"$job.err"
    status=$?
    { /run/busybox dmesg -c -r; cat /sys/kernel/tracing/dynamic_events; } >"$job.after"
    echo $status
done
"""


class Kernel(NamedTuple):
    root: Path  # where its packages are unpacked
    release: str

    @property
    def vmlinux(self):
        return self.root / f"usr/lib/debug/boot/vmlinux-{self.release}"

    def dummy_module(self, folder):
        return next(self.root.glob(f"{folder}/modules/{self.release}/kernel/drivers/net/dummy.ko*"))


def kernels_in(root):
    return [Kernel(root, image.name.removeprefix("vmlinuz-")) for image in sorted(root.glob("boot/vmlinuz-*"))]


class Guest:
    def __init__(self, kernel, shared):
        """Only below `shared` does each side see what the other writes."""
        self.kernel, self.release, self.vmlinux = kernel, kernel.release, kernel.vmlinux
        self.jobs = Path(tempfile.mkdtemp(prefix="jobs-", dir=shared))
        self.numbers = itertools.count()
        self.log, self.events = [], []
        boot = [HERE / "in-vm", "-k", kernel.root, "-x", shared, "-m", "2048", "-t", "3600", "-s"]
        command = ["sh", "-c", AGENT] if IS_THIS_MACHINE else [*boot, "sh", "-c", USE_SERIAL_LINE + AGENT]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, cwd=HERE)
        assert self.answer() == "ready"
        self.shell("true")
        self.log.clear()

    def answer(self):
        line = self.process.stdout.readline() if select.select([self.process.stdout], [], [], TIMEOUT)[0] else b""
        if not line:
            self.stop()
            pytest.fail(f"the guest with Linux {self.release} has died or hangs", pytrace=False)
        return line.decode().strip()

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def shell(self, script, cwd=None, status=0):
        """Afterwards `log` has gained the kernel's new messages, and `events` lists its dynamic events."""
        job = self.jobs / str(next(self.numbers))
        job.with_suffix(".sh").write_text(f"cd {shlex.quote(str(cwd or self.jobs))}\n{script}\n")
        self.process.stdin.write(f"{job}\n".encode())
        returncode = int(self.answer())
        out, err, after = (job.with_suffix(end).read_text(errors="replace") for end in (".out", ".err", ".after"))
        self.log += [line for line in after.splitlines() if line.startswith("<")]
        self.events = [line for line in after.splitlines() if not line.startswith("<")]
        result = harness.Result(script, returncode, out, err)
        if status is not None and returncode != status:
            pytest.fail(f"expected exit status {status} on Linux {self.release}:\n{result}", pytrace=False)
        return result

    def probectl(self, *words, under=(), **options):
        """`under` is a command that runs probectl, such as NO_DEBUG_INFO."""
        return self.shell(shlex.join(map(str, [*under, harness.probectl_path(), *words])), **options)

    def record(self, folder, *words, engine="kernel", **options):
        output = folder / f"recording-{next(self.numbers)}.jsonl"
        result = self.probectl("record", "--engine", engine, "-o", output, *words, cwd=folder, **options)
        return harness.Recording(**vars(result), records=harness.read_records(output) if output.exists() else [])


def hiding(*folders):
    """A command that runs another, for which these folders are empty."""
    mounts = "".join(f"mount -nt tmpfs none {folder}; " for folder in folders)
    return ("unshare", "-m", "sh", "-ec", mounts + 'exec "$@"', "-")


BTF_ALONE = hiding("/usr/lib/debug")
SYMBOLS_ALONE = hiding("/usr/lib/debug", "/sys/kernel/btf")
SYS = processor.choose(x86_64="__x64_sys", arm64="__arm64_sys")  # how the name of a system call starts
LARGE_FILE = processor.choose(x86_64=0o100000, arm64=0o400000)  # the flag that the kernel adds to an open
LOAD_DUMMY = "modprobe dummy numdummies=0; ip link add d0 type dummy; ip link set d0 up"
DROP_CARRIER = "echo 0 >/sys/class/net/d0/carrier"  # calls dummy_change_carrier once
