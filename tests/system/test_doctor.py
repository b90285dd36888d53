"""doctor says what works, and gives a cure for the rest."""
import json
import os
import shutil
import tempfile

import harness


def findings(*words, tool=None, status=0, **options):
    tool = tool or harness.probectl_path()
    output = harness.run(tool, "doctor", "--format", "json", *words, status=status, **options)
    found = [json.loads(line) for line in output.stdout.splitlines()]
    assert all((each["status"] == "ok") == (each["fix"] is None) for each in found)
    return {each["check"]: each for each in found}


def test_as_root_it_finds_the_kernel_engine():
    harness.need_engine("kernel")
    found = findings()
    assert found["uprobes"]["status"] == "ok" and "kernel engine" in found["record"]["text"]
    assert (found["kprobes"]["status"] == "ok") == harness.uprobe_events().with_name("kprobe_events").exists()


def test_without_privilege_it_points_to_sudo_and_ptrace():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        nobody = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
        found = findings(tool=shutil.copy(harness.probectl_path(), folder), **nobody)
    assert "sudo" in found["tracefs"]["fix"] and "ptrace engine" in found["record"]["text"]


def test_it_says_whether_a_target_has_debug_info(tmp_path):
    program = harness.compile_file(tmp_path, harness.FIXTURES / "isprime.c")
    assert findings("-x", program)["debug info"]["text"].endswith(f" in {program}")
    harness.run("strip", program)
    assert "build it with -g" in findings("-x", program)["debug info"]["fix"]
    assert "fix: build it with -g" in harness.probectl("doctor", "-x", program).stdout


def test_a_target_that_cannot_be_opened_fails_after_the_other_checks(tmp_path):
    found = findings("-x", tmp_path / "missing", status=1)
    assert found["target"]["status"] == "failed" and "record" in found
