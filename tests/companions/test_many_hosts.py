"""The example playbook and DuckDB query, on hosts that are local connections with names of their own.

debuginfod listens on every interface, so it and the hosts share a network namespace that has only loopback.
"""
import csv
import json
import os
import sys
from contextlib import contextmanager

import pytest

import harness
import ledger
import live
from harness import run

EXAMPLES = harness.TESTS.parent / "examples"
REQUESTS = {"web1": 120, "web2": 250, "db1": 37}
URL = "http://127.0.0.1:8002"
WITH_LOOPBACK = """
import fcntl, os, socket, struct, sys
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
print(flush=True)
os.execvp(sys.argv[1], sys.argv[1:])
"""


@contextmanager
def debuginfod(folder, program):
    """Serves the folder. Yields the command that enters its network, once it has the program's debug info."""
    with live.Process("unshare", "--net", sys.executable, "-c", WITH_LOOPBACK, "debuginfod", "-F", "-d", ":memory:",
                      folder, env={**os.environ, "DEBUGINFOD_URLS": ""}) as server:
        assert server.stdout.readline(), "no network namespace"
        enter = ["nsenter", f"--net=/proc/{server.pid}/ns/net"]

        def is_served():
            assert server.poll() is None
            cache = folder.parent / live.unique("cache")  # it would remember a failure
            env = {"DEBUGINFOD_URLS": URL, "DEBUGINFOD_CACHE_PATH": str(cache), "no_proxy": "*"}
            return not run(*enter, "debuginfod-find", "debuginfo", program, status=None, env=env).returncode
        live.wait_for(is_served, "debuginfod to find the file")
        yield enter


def make_host(folder, name, enter, program):
    """Its variables. Ansible runs each module with the host's Python, so that is where it gets its name."""
    python = folder / f"python-of-{name}"
    python.write_text(f"#!/bin/sh\nexport DEBUGINFOD_CACHE_PATH={folder}/cache-of-{name} no_proxy='*'\n"
                      f"exec {' '.join(enter)} unshare --uts sh -c 'echo {name} > /proc/sys/kernel/hostname"
                      f" && exec {sys.executable} \"$@\"' - \"$@\"\n")
    python.chmod(0o755)
    return {"ansible_connection": "local", "ansible_python_interpreter": str(python),
            "record_arguments": [str(program), str(REQUESTS[name])]}


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """The folder of the fetched recordings, and what the program says that it serves on each host."""
    harness.need_engine("kernel")
    harness.need_programs("ansible-playbook", "debuginfod", "debuginfod-find", "unshare", "nsenter")
    folder = tmp_path_factory.mktemp("fleet")
    (folder / "debug").mkdir()
    program = ledger.build(folder)
    run("objcopy", "--only-keep-debug", program, folder / "debug" / "ledger.debug")
    run("strip", program)
    (folder / "probes.conf").write_text("serve() fd request->size\n")
    with debuginfod(folder / "debug", program) as enter:
        hosts = {name: make_host(folder, name, enter, program) for name in REQUESTS}
        (folder / "inventory.json").write_text(json.dumps({"all": {"hosts": hosts}}))
        run("ansible-playbook", "-i", "inventory.json", EXAMPLES / "record-hosts.yml", "-e", "config=probes.conf",
            "-e", f"debuginfod_urls={URL} recordings=run1 probectl={harness.probectl_path()}", cwd=folder, input="",
            env={"ANSIBLE_HOME": str(folder / "ansible"), "ANSIBLE_REMOTE_TEMP": str(folder / "ansible" / "remote"),
                 "ANSIBLE_PIPELINING": "true", "LC_ALL": "C.UTF-8", "DEBUGINFOD_URLS": ""})
    return folder / "run1", [{**request, "host": name} for name, count in REQUESTS.items()
                             for request in ledger.json_lines(run(program, count).stdout)]


def test_report_and_duckdb_agree_with_the_program_on_every_host(fleet):
    harness.need_programs("duckdb")
    recordings, requests = fleet
    paths = sorted(recordings.iterdir())
    assert [path.stem for path in paths] == sorted(REQUESTS) and recordings.stat().st_mode & 0o077 == 0

    table, end = ledger.report("--sort", "host,fd", "--stats", "size", *paths)
    assert {keys: row["stats"] for keys, row in ledger.rows_of(table).items()} == {
        keys: pytest.approx(ledger.statistics([request["size"] for request in group]))
        for keys, group in ledger.grouped(requests, "host", "fd").items()}
    assert (end["complete"], end["hits"], end["lost"]) == (True, len(requests), 0)

    durations = ledger.rows_of(ledger.report("--sort", "host", "--stats", "duration", *paths)[0])
    output = run("duckdb", "-csv", "-bail", cwd=recordings, input=(EXAMPLES / "calls-by-host.sql").read_text()).stdout
    answers = {row.pop("host"): row for row in csv.DictReader(output.splitlines())}
    assert sorted(answers) == sorted(REQUESTS)
    for (host,), group in ledger.grouped(requests, "host").items():
        results, figures = [request["result"] for request in group], durations[host, ]["stats"]
        assert answers[host].pop("probe") == "serve()"
        assert {column: int(text) for column, text in answers[host].items()} == {
            "calls": len(group), "negative_results": sum(result < 0 for result in results),
            "sum_of_results": sum(results), "p50_ns": figures["p50"], "p99_ns": figures["p99"],
            "max_ns": figures["max"], "lost_on_host": 0}
