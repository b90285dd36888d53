"""What a false condition on its most-called function costs a redis that is as busy as it can be."""
import re
import statistics
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from measure import Incomplete, run

# With pipelining the server spends its time in its own code, and not in the kernel: so a probe costs it most.
LOADS = {"plain": "-n 100000", "pipelined": "-n 1000000 -P 32"}


@contextmanager
def running(folder: Path, *command: str) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def probed(folder: Path, probectl: str, pid: int, *options: str) -> Iterator[None]:
    with running(folder, probectl, "record", "--engine", "jump", "-p", str(pid), *options) as recorder:
        assert recorder.stderr
        if not any("probectl: recording" in line for line in recorder.stderr):
            raise Incomplete("probectl did not attach")
        yield
        recorder.terminate()
        if re.search(r"breakpoint|: 0 hits, 0 lost$", recorder.communicate()[1]):
            raise Incomplete("the probe was not run as a jump")


def requests_per_second(folder: Path, load: str) -> float:
    rows = run(folder, f"redis-benchmark -s redis.sock -t get --csv {load}").output.splitlines()
    return float(rows[-1].split('"')[3])


def most_called(folder: Path, probectl: str, pid: int, load: str) -> str:
    with probed(folder, probectl, pid, "-e", "*", "--summary", "-o", "calls.txt"):
        requests_per_second(folder, f"{load} -n 20000")
    return (folder / "calls.txt").read_text().splitlines()[1].split()[-1]


def throughput_kept(folder: Path, probectl: str, load: str, pairs: int) -> tuple[str, float]:
    """The function, and the median of the pairs' ratios. Every other pair has the probed run first."""
    with running(folder, "redis-server", "--port", "0", "--unixsocket", "redis.sock", "--save", "") as server:
        while not (folder / "redis.sock").exists() and server.poll() is None:
            time.sleep(0.01)
        run(folder, "redis-benchmark -s redis.sock -t set -n 1000")
        function, ratios = most_called(folder, probectl, server.pid, load), []
        for pair in range(pairs):
            before = requests_per_second(folder, load) if pair % 2 else 0
            with probed(folder, probectl, server.pid, "-e", f"{function} if %di == 1"):
                rate = requests_per_second(folder, load)
            ratios.append(rate / (before or requests_per_second(folder, load)))
        return function, statistics.median(ratios)
