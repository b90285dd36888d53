"""Views of the kernel's own types."""
import harness

BINDER = """
#include <arpa/inet.h>
int main(void)
{
    struct sockaddr_in address = { AF_INET, htons(8081) };
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    return bind(fd, (struct sockaddr *)&address, sizeof(address)) || listen(fd, 1);
}
"""


def views(recording, name, probe=None):
    return [hit.get("views", {}).get(name) for hit in recording.hits(probe)]


def test_ports_and_socket_addresses_are_shown_in_host_order(guest, types, tmp_path):
    program = harness.compile_source(tmp_path, BINDER)
    recording = guest.record(tmp_path, "-K", "-e", "bound=__sys_bind() umyaddr:sockaddr@user $retval:errno",
                             "-e", "listens=inet_listen ((struct inet_sock *)sock->sk)->inet_sport", program,
                             under=types)
    assert views(recording, "umyaddr", "bound") == ["0.0.0.0:8081"]
    assert views(recording, "retval", "bound") == [None]
    assert recording.values("inet_sport", "listens") == [0x911f]
    assert views(recording, "inet_sport", "listens") == [8081]


def test_a_function_pointer_is_named_under_kaslr(guest, types, tmp_path):
    recording = guest.record(tmp_path, "-K", "-e", "vfs_read file->f_op->read file->f_op:symbol if count == 77",
                             "dd", "if=/dev/null", "bs=77", under=types)
    assert views(recording, "read") == ["read_null"]
    assert views(recording, "f_op") == [None if types else "null_fops"]  # kallsyms has no sizes for data


def test_a_path_is_followed_across_mounts(guest, types, programs, tmp_path):
    deep = "/run/views/inner/" + "/".join("abcdefghijklmn")
    guest.shell(f"mkdir -p /run/views/inner; mount -nt tmpfs none /run/views/inner; mkdir -p {deep}; "
                "touch /run/views/inner/a/file")
    try:
        recording = guest.record(tmp_path, "-K", "-e", "file=fd_install file:path", "-e",
                                 "dentry=fd_install file->f_path.dentry:path", programs / "opener",
                                 "/", "/etc/passwd", "/run/views/inner/a/file", deep, under=types)
    finally:
        guest.shell("umount -n /run/views/inner")
    files, dentries = views(recording, "file", "file")[-4:], views(recording, "dentry", "dentry")[-4:]
    assert files[:2] == dentries[:2] == ["/", "/etc/passwd"]
    assert dentries[2] == "/a/file"
    assert files[2] == "/run/views/inner/a/file"
    assert files[3].startswith(".../") and deep.endswith(files[3][3:])
    assert recording.hits("file")[-1]["notes"] == {"views.file": "truncated"}
