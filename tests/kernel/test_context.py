"""What the kernel adds to a spec's vocabulary: the running task, per-CPU variables, user pointers and tracepoints."""
import guest as guests

OPEN = "do_sys_openat2"
ONLY_MISSING = 'if filename == "/missing"'


def test_current_is_the_running_task(guest, types, programs, tmp_path):
    spec = f"{OPEN} current->comm current->tgid uid=current->cred->uid.val {ONLY_MISSING}"
    hit, = guest.record(tmp_path, "-K", "-e", spec, programs / "opener", "/missing", under=types).hits()
    assert hit["args"] == {"comm": "opener", "tgid": hit["pid"], "uid": 0}


def test_current_is_marked_without_bpf(guest, programs, tmp_path):
    recording = guest.record(tmp_path, "--no-bpf", "-K", "-e", f"{OPEN} current->tgid {ONLY_MISSING}",
                             programs / "opener", "/missing", under=guests.BTF_ALONE)
    hit, = recording.hits()
    assert hit["args"] == {"tgid": None} and "BPF" in hit["notes"]["tgid"]


def test_a_per_cpu_variable_is_this_cpus(guest, programs, tmp_path):
    spec = f"{OPEN} runqueues.cpu running=runqueues.curr->pid {ONLY_MISSING}"
    hit, = guest.record(tmp_path, "-K", "-e", spec, programs / "opener", "/missing").hits()
    assert hit["args"] == {"cpu": 0, "running": hit["tid"]}


def test_a_user_pointer_is_followed_unasked(guest, types, tmp_path):
    recording = guest.record(tmp_path, "-K", "-e", "ksys_write() text=buf[:count] if count == 5", "-e",
                             "ksys_read() got=buf[:$retval] if $retval == 5", "sh", "-c",
                             "printf hello | cat >/dev/null", under=types)
    assert recording.values("text", "ksys_write()") == ["hello"] * 2
    assert recording.values("got", "ksys_read()") == ["hello"]


def test_a_tracepoint_is_a_place(guest, types, programs, tmp_path):
    recording = guest.record(tmp_path, "-e", f"in=syscalls:sys_enter_openat filename current->comm {ONLY_MISSING}",
                             "-e", "out=syscalls:sys_exit_openat ret:errno if ret < 0", programs / "opener",
                             "/missing", under=types)
    assert [hit["args"] for hit in recording.hits("in")] == [{"filename": "/missing", "comm": "opener"}]
    assert recording.hits("out")[-1]["views"] == {"ret": "-ENOENT"}


def test_the_kernels_globals_are_read_at_a_tracepoint(guest, programs, tmp_path):
    spec = f"syscalls:sys_enter_openat sysctl_nr_open running=runqueues.curr->pid {ONLY_MISSING}"
    hit, = guest.record(tmp_path, "-e", spec, programs / "opener", "/missing").hits()
    assert hit["args"] == {"sysctl_nr_open": int(guest.shell("cat /proc/sys/fs/nr_open").stdout), "running": hit["tid"]}


def test_a_tracepoints_flags_have_a_view(guest, programs, tmp_path):
    recording = guest.record(tmp_path, "-e", "kmem:kmem_cache_alloc gfp_flags if bytes_req == 4096",
                             programs / "opener", "/missing", under=guests.BTF_ALONE)
    assert "GFP_KERNEL" in [hit["views"]["gfp_flags"] for hit in recording.hits()]


def test_a_tracepoint_with_a_condition_has_a_stack(guest, programs, tmp_path):
    recording = guest.record(tmp_path, "-g", "-e", f"syscalls:sys_enter_openat {ONLY_MISSING}", programs / "opener",
                             "/missing", under=guests.BTF_ALONE)
    hit, = recording.hits()
    assert {"visit", "main"} <= {frame["symbol"] for frame in hit["stack"]}


def test_every_events_format_is_understood(guest):
    listed = {line.partition("(")[0] for line in guest.probectl("funcs", "*:*").stdout.splitlines()}
    assert listed >= set(guest.shell("cat /sys/kernel/tracing/available_events").stdout.split())


def test_a_kernel_probe_is_kept_to_a_function_of_the_program(guest, programs, tmp_path):
    recording = guest.record(tmp_path, "-K", "-e", f"{OPEN} filename if within(visit)", programs / "opener",
                             "/missing", "/etc/passwd", under=guests.BTF_ALONE)
    assert recording.values("filename") == ["/missing", "/etc/passwd"]
    assert recording.end["filtered"] > 0
