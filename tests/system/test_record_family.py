"""Which processes are recorded, and for how long: -p NAME, --children and --follow."""
import os
import shutil
import signal

import pytest

import harness
import live
from harness import probectl, record
from live import Process, Recorder, attached

REQUESTS = [1, 2, 10, 20]


@pytest.fixture(scope="module")
def built_prefork(tmp_path_factory):
    return live.build(tmp_path_factory.mktemp("prefork"), "prefork.c")


@pytest.fixture
def prefork(built_prefork, tmp_path):
    """Its name is longer than the 15 bytes that the kernel keeps."""
    return shutil.copy(built_prefork, tmp_path / live.unique("a_server_with_a_long_name"))


def test_children_takes_the_descendants_that_exist_already(tmp_path, prefork, engine):
    with Process(prefork) as master:
        assert master.stdout.readline() == "ready\n"
        with attached(tmp_path, master.pid, "--children", "-e", "serve request", engine=engine) as recorder:
            master.stdin.close()
            recording = recorder.finish()
        assert master.wait() == 0
    assert sorted(recording.values("request")) == REQUESTS and not recording.said
    assert all(str(hit["pid"]) in recording.stderr for hit in recording.hits())


def test_a_name_means_every_process_of_it_whatever_their_titles(tmp_path, prefork, engine):
    namesake = shutil.copy(prefork, f"{prefork}_too")
    with Process(prefork) as master, Process(namesake) as other:
        assert master.stdout.readline() == other.stdout.readline() == "ready\n"
        with attached(tmp_path, prefork.name, "-e", "serve request", engine=engine) as recorder:
            other.stdin.close()
            master.stdin.close()
            recording = recorder.finish()
    assert sorted(recording.values("request")) == REQUESTS and not recording.said


def test_ids_and_names_mix_with_blanks_or_commas(tmp_path, servant):
    name, script = live.unique("a b"), tmp_path / live.unique("a_script_with_a_long_name")
    script.write_text("#!/bin/sh\necho; read line\n")
    script.chmod(0o755)
    with Process(servant) as one, Process(servant) as two, Process(script) as shell:
        one.ask(""), two.ask(f"name {name}"), shell.stdout.readline()
        both = f"processes {one.pid}, {two.pid}"
        for text, whom in {f"{one.pid} {two.pid}": both, f" {one.pid},\n{two.pid} {one.pid}": both, str(servant): both,
                           name: f"process {two.pid}", f"{one.pid} {script.name}": f"processes {one.pid}, {shell.pid}"
                           }.items():
            said = record(tmp_path, "-p", text, "--duration", "1ms", "-e", "work", engine="ptrace").stderr
            assert f"in {whom}\n" in said
        refused = probectl("record", "-p", script.name[:14], "-e", "work", status=2).stderr
        assert f"no process is called '{script.name[:14]}'" in refused and f"'{script.name[:15]}'" in refused
    assert "needs the id or the name" in probectl("record", "-p", " ", "-e", "work", status=2).stderr


def test_a_name_never_means_probectl_itself(tmp_path):
    tool = shutil.copy(harness.probectl_path(), tmp_path / live.unique("tool"))
    assert "no process is called" in harness.run(tool, "funcs", "-p", tool.name, status=2).stderr


def test_funcs_lines_and_vars_look_at_a_process(prefork):
    with Process(prefork) as master:
        master.stdout.readline()
        os.unlink(prefork)
        assert probectl("funcs", "-p", prefork.name, "serve").stdout.startswith("serve(long int request)")
        assert "return request * 2" in probectl("lines", "-p", master.pid, "serve").stdout
        assert probectl("vars", "-p", master.pid, "--format", "names", "serve").stdout == "request\n"
        in_library = probectl("funcs", "-p", master.pid, "--format", "names", "getppid")
        assert in_library.stdout == "getppid\n" and "libc.so" in in_library.stderr
        assert "did you mean 'serve'" in probectl("vars", "-p", master.pid, "serv", status=1).stderr


def test_follow_lasts_as_long_as_a_daemon_and_keeps_the_commands_status(tmp_path, prefork, engine):
    with Recorder(tmp_path, "--follow", "-e", "serve request", prefork, "daemon", engine=engine) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        recorder.stdin.close()
        recording = recorder.finish(status=3)
    assert sorted(recording.values("request")) == REQUESTS and recording.end["exit"] == 3 and not recording.said


def test_a_signal_ends_follow_and_leaves_the_daemon(tmp_path, prefork, engine):
    with Recorder(tmp_path, "--follow", "-e", "serve request", prefork, "daemon", engine=engine) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        assert not recorder.finish(signal.SIGTERM, status=3).hits()
        recorder.stdin.write("still read\n")
        recorder.stdin.flush()


def test_options_that_would_do_nothing_are_refused():
    assert "only to -p" in probectl("record", "--children", "-e", "main", "true", status=125).stderr
    assert "with -a" in probectl("record", "--follow", "-a", "-e", "main", status=2).stderr
