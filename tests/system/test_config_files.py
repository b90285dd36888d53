"""Config files through add, del, record and list, and the examples that ship."""
import re
import shutil

import pytest

import harness
from harness import probectl, record
from live import listed
from processor import ARG1

EXAMPLES = harness.TESTS.parent / "examples"
CLEAN = "# Two probes.\n[./{name}]\nbig=work() n \\\n    if n > 1\ngreet text\n"
SAVED_AS = {
    "clean": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "tabs": lambda text: text.replace(" ", "\t").replace("\n", " \t\n").encode(),
    "unfinished": lambda text: text.rstrip().encode(),
    "comments": lambda text: text.replace("text\n", "text  # who's there?\n").replace("]\n", "] # it\n").encode(),
    "pasted": lambda text: text.replace(" ", "\N{NO-BREAK SPACE}").encode(),
}


def specs(group):
    return sorted({row["spec"] for row in listed(f"{group}:*")})


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_file_is_added_recorded_and_removed_however_it_was_saved(tmp_path, servant, group, way):
    folder = tmp_path / "café au lait"
    folder.mkdir()
    program, config = shutil.copy(servant, folder), folder / "probes.conf"
    config.write_bytes(SAVED_AS[way](CLEAN.format(name=servant.name)))
    hits = record(tmp_path, "-c", config, program, "call 1", "call 2", "greet you").hits()
    assert [(hit["probe"], hit["args"]) for hit in hits] == [("big", {"n": 2}), ("greet", {"text": "you"})]
    probectl("add", "-c", config)
    assert specs(group) == ["big=work() n if n > 1", "greet text"]
    assert {line.split()[0] for line in probectl("add", "-c", config).stdout.splitlines()} == {"unchanged"}
    probectl("del", "-c", config)
    assert specs(group) == []


def test_specs_without_a_section_take_the_command_lines_target(tmp_path, servant, group):
    assert record(tmp_path, "-c", "-", servant, "call 1", input="work n\n").values("n") == [1]
    probectl("add", "-x", servant, "-c", "-", input="work n\n[~/%s]\ngreet\n" % servant.name,
             env={"HOME": str(tmp_path), "SUDO_USER": ""})
    assert specs(group) == ["greet", "work n"]
    servant.unlink()
    probectl("del", "-x", servant, "-c", "-", input="work  n\n")
    assert specs(group) == ["greet"]


@pytest.mark.parametrize("command, status", [(["add"], 2), (["record", "true"], 125)])
def test_every_error_is_reported_at_once_and_nothing_is_added(tmp_path, servant, group, command, status):
    (tmp_path / "bad.conf").write_text(f"[./{servant.name}]\nwork n\n  wrok\ngreet txet\nwork n if (\n"
                                       "greet text if text == “x”\n[./missing]\nwork\n")
    errors = probectl(command[0], "-c", "bad.conf", *command[1:], cwd=tmp_path, status=status).stderr
    places = dict(re.findall(r"(?m)^error: bad.conf:(\d+):(\d+): ", errors))
    assert sorted(places) == list("34567") and (places["3"], places["4"], places["6"]) == ("3", "7", "23")
    assert specs(group) == []


def test_the_list_as_a_config_file_adds_the_same_probes(tmp_path, servant, group):
    odd = tmp_path / "odd] #1\n"
    odd.mkdir()
    probectl("add", "-x", servant, "slow=work() if $duration > 2ms", 'greet text:string if text ~ "a #\\"*"')
    probectl("add", "-x", shutil.copy(servant, odd), "work%return $retval:x64", "wor? m=n:u8", f"main+0 {ARG1}")

    def described():
        return sorted((row["name"], row["spec"], row["target"]) for row in listed(f"{group}:*"))

    before, config = described(), probectl("list", "--format", "config", f"{group}:*").stdout
    probectl("del", "-c", "-", input=config)
    assert described() == []
    probectl("add", "-c", "-", input=config)
    assert described() == before
    assert probectl("list", "--format", "config", f"{group}:*").stdout == config


@pytest.mark.parametrize("example, command, probe, name, value", [
    ("allocations", ["ls", "-d", "/" * 1233], "malloc", "size", 1234),
    ("files", ["cat", "/etc/passwd"], "open()", "path", "/etc/passwd"),
    ("environment", ["ls"], "getenv", "name", "QUOTING_STYLE"),
])
def test_an_example_records_what_it_says(tmp_path, engine, example, command, probe, name, value):
    values = record(tmp_path, "-c", EXAMPLES / f"{example}.conf", *command, engine=engine).values(name, probe)
    assert value in values


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.conf")), ids=lambda path: path.stem)
def test_an_example_is_well_formed(example):
    harness.need_engine("kernel")
    assert "error" not in probectl("del", "-n", "-c", example).stderr
