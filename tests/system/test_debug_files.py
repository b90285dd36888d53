"""Debug info that is elsewhere, from another build, or in a form that libdw cannot read."""
import functools
import http.server
import re
import struct
import threading

import pytest

from harness import compile_source, need_programs, probectl, record, run
from processor import ARG1

SOURCE = """
struct order { long id; int quantity; };
__attribute__((noinline)) int ship(struct order *order) { return order->quantity; }
int main(void) { return ship(&(struct order){ 7, 0 }); }
"""
OTHER_SOURCE = SOURCE.replace("long id;", "long id, extra;")
RIGHT_FETCH = f"quantity=+8({ARG1}):s32"


def resolve(program, *options, status=0, env=None):
    return probectl("add", "-n", *options, "-x", program, "ship order->quantity", status=status,
                    env={"DEBUGINFOD_URLS": "", **(env or {})})


def split(program, debug):
    run("objcopy", "--only-keep-debug", program, debug)
    run("objcopy", "--strip-debug", program)


def build_id(program):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]


def test_without_debug_info_a_variable_says_how_to_get_it_and_a_register_works(tmp_path):
    program = compile_source(tmp_path, SOURCE, "-g0")
    assert re.search(r"needs debug info.*\n.*\n.*\nhint: build it with -g", resolve(program, status=1).stderr)
    assert f"+8({ARG1}):s32" in probectl("add", "-n", "-x", program, f"ship q=+8({ARG1}):s32").stdout


def test_a_debug_folder_is_searched_by_name(tmp_path):
    program = compile_source(tmp_path, SOURCE)
    (tmp_path / "debug").mkdir()
    split(program, tmp_path / "debug/program.debug")
    assert RIGHT_FETCH in resolve(program, "--debug-dir", tmp_path / "debug").stdout


@pytest.mark.parametrize("identity", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_a_debug_file_from_another_build_is_refused(tmp_path, identity):
    program, debug = compile_source(tmp_path, SOURCE, identity), tmp_path / "linked.debug"
    split(program, debug)
    run("objcopy", f"--add-gnu-debuglink={debug}", program)
    assert RIGHT_FETCH in resolve(program).stdout
    split(compile_source(tmp_path, OTHER_SOURCE, identity, name="other"), debug)
    assert "linked.debug is from another build" in resolve(program, status=1).stderr


@pytest.fixture
def server(tmp_path):
    """A debuginfod server is a web server with /buildid/ID/debuginfo."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as web:
        threading.Thread(target=web.serve_forever, daemon=True).start()
        yield {"DEBUGINFOD_URLS": f"http://127.0.0.1:{web.server_port}", "no_proxy": "*",
               "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache")}
        web.shutdown()


def served_path(tmp_path, program):
    folder = tmp_path / "served/buildid" / build_id(program)
    folder.mkdir(parents=True)
    return folder / "debuginfo"


def test_debuginfod_gives_the_debug_info_and_the_download_is_announced(tmp_path, server):
    program = compile_source(tmp_path, SOURCE)
    split(program, served_path(tmp_path, program))
    first, cached = resolve(program, env=server), resolve(program, env=server)
    assert RIGHT_FETCH in first.stdout and "debuginfod" in first.stderr
    assert RIGHT_FETCH in cached.stdout and not cached.stderr


def test_a_late_run_asks_debuginfod_only_about_files_that_have_the_name(tmp_path, server):
    program = compile_source(tmp_path, SOURCE)
    split(program, served_path(tmp_path, program))
    bystander = compile_source(tmp_path, "int main(void) { return 0; }", "-g0", name="bystander")
    recording = record(tmp_path, "-e", "ship order->id", "sh", "-c", "./bystander; ./program", engine="ptrace",
                       env=server)
    asked = {path.name for path in (tmp_path / "cache").iterdir()}
    assert recording.values("id") == [7] and build_id(program) in asked and build_id(bystander) not in asked


def test_a_server_that_sends_another_build_is_not_believed(tmp_path, server):
    program = compile_source(tmp_path, SOURCE)
    split(compile_source(tmp_path, OTHER_SOURCE, name="other"), served_path(tmp_path, program))
    run("strip", "-g", program)
    assert "another build" in resolve(program, env=server, status=1).stderr


def test_a_missing_split_file_is_named(tmp_path):
    program = compile_source(tmp_path, SOURCE, "-gsplit-dwarf")
    next(tmp_path.glob("*.dwo")).unlink()
    assert re.search(r"split file \S+\.dwo is missing", resolve(program, status=1).stderr)


def test_a_dwp_package_is_read_or_named(tmp_path):
    program = compile_source(tmp_path, SOURCE, "-gsplit-dwarf", "-gdwarf-4")
    run("dwp", "-e", program, cwd=tmp_path)
    next(tmp_path.glob("*.dwo")).unlink()
    result = resolve(program, status=None)
    assert RIGHT_FETCH in result.stdout or ".dwp package" in result.stderr


@pytest.mark.parametrize("options, cause", [(["-5"], "dwz -5"), ([], "common.debug, is missing")])
def test_a_shared_dwz_file_that_cannot_be_used_is_named(tmp_path, options, cause):
    need_programs("dwz")
    program = compile_source(tmp_path, SOURCE)
    run("cp", program, "sibling", cwd=tmp_path)
    run("dwz", *options, "-m", "common.debug", "-M", "common.debug", program, "sibling", cwd=tmp_path)
    if not options:
        (tmp_path / "common.debug").unlink()
    assert cause in resolve(program, status=1).stderr


def test_zstd_sections_are_read(tmp_path):
    program = compile_source(tmp_path, SOURCE + "".join(f"int filler{i};" for i in range(200)))
    run("objcopy", "--compress-debug-sections=zstd", program)
    assert struct.pack("<I", 0xfd2fb528) in program.read_bytes()
    assert RIGHT_FETCH in resolve(program).stdout
