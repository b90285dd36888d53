"""Stacks name generated code by /tmp/perf-PID.map."""
import os
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

import harness
import live
import processor

AFTER_CALL = processor.choose(x86_64=6, arm64=12)  # the offset of the return address in the framed code


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return live.build(tmp_path_factory.mktemp("generated"), "generated_code.c", "-fno-omit-frame-pointer")


@contextmanager
def running(folder, program, engine, *orders, launcher=()):
    """Gives the recorder and the path of the program's map."""
    command = *launcher, f"./{program.name}", *orders
    (folder / program.name).symlink_to(program)
    with live.Recorder(folder, "-g", "-x", program, "-e", "leaf", *command, engine=engine) as recorder:
        path = Path(recorder.stdout.readline().strip())
        try:
            yield recorder, path
        finally:
            if not launcher:
                path.unlink(missing_ok=True)


def go_on_after(recorder, hits):
    live.wait_for(lambda: sum(each["type"] == "hit" for each in recorder.records()) >= hits, f"{hits} hits")
    recorder.tell("")


def names_in(recording):
    return [hit["stack"][1]["symbol"] for hit in recording.hits()]


def test_names_follow_the_map_as_it_changes(tmp_path, program, engine):
    steps = [([], None),
             (["list junk\n@ 0 empty\n@ ffffffffffffffff wraps\n@ 10 half a"], None),
             (["list  line\n"], "half a line"),
             (["list @ 10 older\n0x@ 0x20 JS:*f; /app.js:1\r\n"], "JS:*f; /app.js:1"),
             (["list @ 2 overlaps\n"], None),
             ([f"list @ 10 {'x' * 70000}\n@ {AFTER_CALL:x} ends with the call\n"], "ends with the call"),
             (["rewrite", "list @ 10 dumped again\n", f"list 10 1 {'y' * 80000}\n"], "dumped again")]
    orders = [order for changes, _ in steps for order in (*changes, "framed", "wait")]
    with running(tmp_path, program, engine, *orders) as (recorder, _):
        for count in range(len(steps)):
            go_on_after(recorder, count + 1)
        recording = recorder.finish()
    assert names_in(recording) == [name for _, name in steps]
    frame = recording.hits()[2]["stack"][1]
    assert (frame["offset"], frame["dso"]) == (AFTER_CALL, "[anon]")


def test_the_map_of_a_process_that_ends_at_once_is_read(tmp_path, program, engine):
    with running(tmp_path, program, engine, "list @ 10 brief\n", "framed") as (recorder, _):
        assert names_in(recorder.finish()) == ["brief"]


def test_a_stack_goes_on_by_frame_pointer_only_where_that_hides_no_caller(tmp_path, program, engine):
    with running(tmp_path, program, engine, "list @ 20 made\n", "bare", "framed", "bare", "wait") as (recorder, _):
        go_on_after(recorder, 3)
        unproven, framed, bare = recorder.finish().hits()

    def frames(hit):
        return [frame["symbol"] or frame["dso"] for frame in hit["stack"]]

    assert frames(unproven) == ["leaf", "made"] and "may have no frame pointer" in unproven["notes"]["stack"]
    if processor.IS_ARM64:  # where a frame pointer does not give the stack pointer that gcc's code is unwound by
        assert frames(framed) == ["leaf", "made", "enter"] and framed["notes"]["stack"]
        assert frames(bare)[:2] == ["leaf", "made"] and "enter" not in frames(bare) and bare["notes"]["stack"]
        return
    assert frames(framed)[:4] == ["leaf", "made", "enter", "main"] and frames(framed)[-1] == "_start"
    assert frames(bare) == ["leaf", "made", "[unsure]", *frames(framed)[3:]]


def test_code_that_was_replaced_before_its_hit_was_named_does_not_get_the_newer_name(tmp_path, program):
    orders = "list @ 10 first\n", "wait", "framed", "nap", "list @ 10 second\n", "wait", "framed", "wait"
    with running(tmp_path, program, "kernel", *orders) as (recorder, path):
        recorder.wait_for_records()
        recorder.send_signal(signal.SIGSTOP)
        recorder.tell("")
        live.wait_for(lambda: path.exists() and "second" in path.read_text(), "the last line")
        recorder.send_signal(signal.SIGCONT)
        go_on_after(recorder, 1)
        go_on_after(recorder, 2)
        assert names_in(recorder.finish()) == [None, "second"]


def link_to_fifo(path, folder):
    os.mkfifo(folder / "fifo")
    path.symlink_to(folder / "fifo")


@pytest.mark.parametrize("spoil, objection", [
    (lambda path, folder: os.chown(path, 4242, 0), "belongs to neither the process's user nor root"),
    (lambda path, folder: os.utime(path, (1e9, 1e9)), "is older than the process"),
    (lambda path, folder: path.unlink() or os.mkfifo(path), "is not a regular file"),
    (lambda path, folder: path.unlink() or link_to_fifo(path, folder), "is a symbolic link")])
def test_a_map_that_may_be_anothers_is_not_read(tmp_path, program, engine, spoil, objection):
    harness.need(os.geteuid() == 0, "giving a file away needs root")
    orders = "list @ 10 planted\n", "wait", "framed", "framed", "wait"
    with running(tmp_path, program, engine, *orders) as (recorder, path):
        live.wait_for(lambda: path.exists() and path.stat().st_size, "the map")
        spoil(path, tmp_path)
        recorder.tell("")
        go_on_after(recorder, 2)
        recording = recorder.finish()
    assert names_in(recording) == [None, None] and recording.stderr.count(f"{path} {objection}") == 1


def test_a_container_has_its_map_in_its_own_tmp_under_its_own_id(tmp_path, program, engine):
    harness.need(os.geteuid() == 0, "namespaces need root")
    script = 'exec 3<"$0" && mount -t tmpfs none /tmp && exec /proc/self/fd/3 "$@"'
    launcher = "unshare", "--pid", "--mount-proc", "--kill-child", "sh", "-c", script
    orders = "become 4242", "list @ 10 contained\n", "framed", "wait"
    with running(tmp_path, program, engine, *orders, launcher=launcher) as (recorder, path):
        go_on_after(recorder, 1)
        assert (path.name, names_in(recorder.finish())) == ("perf-1.map", ["contained"])
