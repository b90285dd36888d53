"""What a false condition on its most-called function costs a redis that is as busy as it can be."""
import re
import statistics
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from measure import Incomplete, run

# With pipelining the server, and not the client or the kernel, is what limits the rate.
LOAD = "redis-benchmark -s redis.sock -t get -P 32 -n 1000000 --csv"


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


def requests_per_second(folder: Path) -> float:
    return float(run(folder, LOAD).output.splitlines()[-1].split('"')[3])


def most_called(folder: Path, probectl: str, pid: int) -> str:
    with probed(folder, probectl, pid, "-e", "*", "--summary", "-o", "calls.txt"):
        run(folder, f"{LOAD} -n 20000")
    return (folder / "calls.txt").read_text().splitlines()[1].split()[-1]


def throughput_kept(folder: Path, probectl: str, pairs: int) -> tuple[str, float]:
    """The function, and the median of the pairs' ratios. Every other pair has the probed run first."""
    with running(folder, "redis-server", "--port", "0", "--unixsocket", "redis.sock", "--save", "") as server:
        while not (folder / "redis.sock").exists() and server.poll() is None:
            time.sleep(0.01)
        run(folder, "redis-benchmark -s redis.sock -t set -n 1000")
        function, ratios = most_called(folder, probectl, server.pid), []
        for pair in range(pairs):
            before = requests_per_second(folder) if pair % 2 else 0
            with probed(folder, probectl, server.pid, "-e", f"{function} if %di == 1"):
                rate = requests_per_second(folder)
            ratios.append(rate / (before or requests_per_second(folder)))
        return function, statistics.median(ratios)
