"""Spans that the kernel begins and ends."""
from guest import SYS

READS, SIZE, DELAY_NS = 20, 8192, 5_000_000
LOAD_DISK = f"modprobe null_blk irqmode=2 completion_nsec={DELAY_NS}"


def disk_totals(guest):
    """The reads, their bytes and their milliseconds."""
    reads, _, sectors, milliseconds = map(int, guest.shell("cat /sys/block/nullb0/stat").stdout.split()[:4])
    return reads, sectors * 512, milliseconds


def test_block_latency_agrees_with_the_disks_own_statistics(guest, tmp_path):
    guest.shell(LOAD_DISK)
    before = disk_totals(guest)
    recording = guest.record(tmp_path, "-a", "-e", "block:block_rq_issue bytes begins io(dev, sector)",
                             "-e", "block:block_rq_complete ends io(dev, sector)",
                             "dd", "if=/dev/nullb0", "of=/dev/null", "iflag=direct", f"bs={SIZE}", f"count={READS}")
    reads, size, milliseconds = (now - then for now, then in zip(disk_totals(guest), before))
    guest.shell("rmmod null_blk")
    spans = [record for record in recording.records if record["type"] == "span"]
    assert [span["args"] for span in spans] == [{"bytes": SIZE}] * reads and size == READS * SIZE
    assert {span["comm"] for span in spans} == {"dd"} and recording.end["unpaired"] == 0
    assert min(span["duration_ns"] for span in spans) >= DELAY_NS
    # The disk counts from before the request is issued, and in whole milliseconds.
    assert sum(span["duration_ns"] for span in spans) < (milliseconds + 2 * READS) * 1e6


def test_kernel_functions_make_spans_and_a_call_that_hangs_is_unfinished(guest, tmp_path):
    script = "sleep 60 & until grep -q nanosleep /proc/$!/wchan; do :; done; cat /etc/passwd >/dev/null; echo $! >pid"
    recording = guest.record(tmp_path, "-K", "-e", "do_sys_openat2 filename begins open()",
                             "-e", "do_sys_openat2%return fd=$retval ends open()",
                             "-e", f"{SYS}_clock_nanosleep() $comm", "sh", "-c", script)
    guest.shell("kill $(cat pid)", cwd=tmp_path)
    assert {"filename": "/etc/passwd", "fd": 3} in [r["args"] for r in recording.records if r["type"] == "span"]
    assert [(r["comm"], r["why"]) for r in recording.records if r["type"] == "unfinished"] == [
        ("sleep", "still running at the end")]
