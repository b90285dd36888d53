"""Rules for all system tests: each engine is tried, no skip passes in CI, and no probe is left behind."""
import os
import re
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

import harness
import live
import processor

PROBES_AT_START = pytest.StashKey()
BYSTANDER = pytest.StashKey()


@pytest.fixture(params=harness.ENGINES)
def engine(request):
    """Runs the test once for each engine in $PROBECTL_ENGINES."""
    harness.need_engine(request.param)
    return request.param


@pytest.fixture(scope="session")
def built_servant(tmp_path_factory):
    return live.build(tmp_path_factory.mktemp("servant"), "servant.c")


@pytest.fixture
def servant(built_servant, tmp_path):
    """A copy of programs/servant.c, built, for this test alone: so is its group, probe_NAME."""
    return Path(shutil.copy(built_servant, tmp_path / live.unique("s")))


@pytest.fixture(scope="session")
def built_tamperer(tmp_path_factory):
    return live.build(tmp_path_factory.mktemp("tamperer"), "tamperer.c")


@pytest.fixture
def tamperer(built_tamperer, tmp_path):
    """A copy of programs/tamperer.c, built, for this test alone."""
    return Path(shutil.copy(built_tamperer, tmp_path))


@pytest.fixture
def group(servant):
    """The group of the servant's persistent probes, which are removed afterwards."""
    harness.need_engine("kernel")
    yield f"probe_{servant.name}"
    harness.probectl("del", f"probe_{servant.name}*:*")


def fail_if_skipped_in_ci(report):
    if not report.skipped or hasattr(report, "wasxfail") or processor.BY_NATURE in report.longrepr[-1]:
        return
    if os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"no test may be skipped in CI. {report.longrepr[-1]}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    fail_if_skipped_in_ci((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    fail_if_skipped_in_ci((yield).get_result())


def pytest_configure(config):
    config.stash[PROBES_AT_START] = set(harness.defined_uprobes())
    config.option.reportchars += "s"
    config.addinivalue_line("markers", "beyond_fetches: reads what the kernel engine cannot without BPF")
    config.addinivalue_line("markers", "long: takes so long that ./dev test leaves it to --long and --full")


def pytest_collection_modifyitems(items):
    if harness.AVOIDS_BPF:
        items[:] = [item for item in items if not item.get_closest_marker("beyond_fetches")]


def remove_orphaned_bystanders():
    """A run that is killed cannot remove its own."""
    for line in live.uprobes_with("p:probe_bystander/"):
        found = re.match(r"p:(probe_bystander/bystander_(\d+)_\w+) ", line)
        if found and not os.path.exists(f"/proc/{found[2]}"):
            live.write_uprobe_events(f"-:{found[1]}")


def pytest_sessionstart(session):
    """Defines a probe as another tool would. It must still be there at the end."""
    if hasattr(session.config, "workerinput") or os.geteuid() != 0 or not harness.uprobe_events():
        return
    remove_orphaned_bystanders()
    stack, name = ExitStack(), live.unique(f"bystander_{os.getpid()}")
    session.config.add_cleanup(stack.close)
    file = stack.enter_context(tempfile.NamedTemporaryFile())
    stack.enter_context(live.foreign_probe("probe_bystander", name, file.name))
    session.config.stash[BYSTANDER] = name, live.uprobes_with(name)


def check_bystander(session):
    name, lines = session.config.stash.get(BYSTANDER, (None, None))
    if name and live.uprobes_with(name) != lines:
        print("\nFAILED: another tool's probe did not survive the tests:", *lines)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def is_left_by_the_tests(definition, scratch):
    """Others may be tracing on this machine: ours are on a test's file, or of a recorder that has gone."""
    recorder = re.match(r"[pr]:probectl\D*(\d+)", definition)
    return f" {scratch}/" in definition or (recorder and not os.path.exists(f"/proc/{recorder[1]}"))


@pytest.hookimpl(tryfirst=True)
def pytest_sessionfinish(session):
    """Checks once, after all workers have ended: until then another test's probes are rightly there."""
    config = session.config
    if hasattr(config, "workerinput"):
        return
    check_bystander(session)
    scratch = config._tmp_path_factory.getbasetemp()
    new = set(harness.defined_uprobes()) - config.stash[PROBES_AT_START]
    suspects = {definition for definition in new if is_left_by_the_tests(definition, scratch)}
    # A recorder may have cleaned up and gone since the list was read.
    left = sorted(suspects & set(harness.defined_uprobes()))
    if left:
        print("\nFAILED: the tests left probes in uprobe_events:", *left, sep="\n  ")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
