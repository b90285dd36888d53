"""Debian's redis, which has only its exported symbols, held against its own statistics."""
import json
import re
import signal
import socket
from contextlib import contextmanager

import pytest

import harness
import live


class Redis:
    """One connection, so that no other adds to the statistics."""

    def __init__(self, pid, path):
        self.pid, self.path = pid, path
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(path))
            self.stream = connection.makefile("rwb")

    def ask(self, command):
        self.stream.write(command.encode() + b"\r\n")
        self.stream.flush()
        line = self.stream.readline().decode().strip()
        return self.stream.read(int(line[1:]) + 2).decode() if re.fullmatch(r"\$\d+", line) else line

    def figure(self, pattern):
        return int(re.search(pattern + r"(\d+)", self.ask("info everything"))[1])

    def load(self, requests):
        harness.run("redis-benchmark", "-s", self.path, "-c", "5", "-n", requests, "-t", "set,get", "-r", "1000")


@pytest.fixture
def redis(tmp_path):
    harness.need_programs("redis-server", "redis-benchmark")
    path = tmp_path / "s"
    with live.Process("redis-server", "--port", "0", "--unixsocket", path, "--save", "", "--logfile", "log",
                      cwd=tmp_path) as server:
        live.wait_for(lambda: path.exists() and "eady to accept" in (tmp_path / "log").read_text(), "redis")
        client = Redis(server.pid, path)
        with client.stream:
            yield client
            assert client.ask("ping") == "+PONG"


@contextmanager
def recorded(redis, engine, *words):
    """Gives a list that holds the lines of the output afterwards."""
    lines, output = [], redis.path.with_name("output")
    words = "-p", redis.pid, "-o", output, *words
    with live.Recorder(redis.path.parent, *words, engine=engine, output=False) as recorder:
        recorder.wait_for_note("probectl: recording")
        yield lines
        assert " 0 lost" in recorder.finish(signal.SIGINT).stderr
    lines += output.read_text().splitlines()


def rows_of(lines):
    return json.loads(lines[0])["rows"]


def test_the_calls_of_each_command_and_their_time(redis, engine):
    with recorded(redis, engine, "-e", "set=setCommand()", "-e", "get=getCommand()", "--stats", "duration", "--format",
                  "json") as lines:
        redis.load(1000)
    rows = {row["keys"]["probe"]: row for row in rows_of(lines)}
    for name in "set", "get":
        assert rows[name]["count"] == redis.figure(f"cmdstat_{name}:calls=") == 1000
        stats = rows[name]["stats"]
        # Redis times a little more than the function, in whole microseconds.
        assert 0 < stats["sum"] <= (redis.figure(rf"cmdstat_{name}:calls=\d+,usec=") + 1000) * 1000
        assert stats["p50"] <= stats["p99"] <= stats["max"]


def test_the_bytes_written_by_descriptor(redis, engine):
    specs = ["-e", "write() fd", "-e", "writev() fd", "--sort", "fd", "--stats", "retval"]
    reply = redis.ask("config resetstat")
    with recorded(redis, engine, "-x", "libc", *specs, "--format", "json") as lines:
        redis.load(1000)
    rows = rows_of(lines)
    assert len(rows) >= 5
    assert sum(row["stats"]["sum"] for row in rows) + len(reply + "\r\n") == redis.figure("total_net_output_bytes:")


def test_the_tree_of_one_request(redis, engine):
    specs = [word for name in ("processCommand", "call", "setCommand", "dbAdd") for word in ("-e", f"{name}()")]
    with recorded(redis, engine, *specs, "--format", "tree") as lines:
        redis.ask("set key value")
        redis.ask("ping")
    calls = [re.search(r"s  ( *\w+)\(", line)[1] for line in lines[1:5]]
    assert calls == ["processCommand", "  call", "    setCommand", "      dbAdd"]


def test_the_writers_of_a_global(redis, engine):
    redis.ask("client tracking on")
    with recorded(redis, engine, "-e", "TrackingTableTotalItems%write", "--format", "json") as lines:
        for key in range(7):
            redis.ask(f"get key{key}")
    hits = [record for record in map(json.loads, lines) if record["type"] == "hit"]
    assert [(hit["func"], hit["args"]["new"]) for hit in hits] == [("trackingRememberKeys", n) for n in range(1, 8)]
    assert redis.figure("tracking_total_items:") == 7
