"""Builds each file in tests/fixtures in every way, records it once, and compares the hits with its comments."""
import fcntl
import hashlib
import os
import shlex
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

import declines
import harness
from fixture_matrix import builds_of
from fixture_notation import Fixture

SHARED_BUILDS = os.environ.get("PROBECTL_SHARED_BUILDS")


def matrix_of(fixture, engine):
    """The engines share all that depends on the build, so one of them is enough for the full matrix."""
    matrix = os.environ.get("PROBECTL_MATRIX", "full")
    is_large = matrix in ("full", "threewise")
    if is_large and engine in harness.ENGINES[2:]:
        return "one"  # the pass on Debian 13 gives jump, the third, the pairwise builds
    is_enough = engine != harness.ENGINES[0] or "pairwise" in fixture.texts("matrix", set())
    return "pairwise" if is_large and is_enough else matrix


def all_builds(engine):
    for path in sorted(path for path in harness.FIXTURES.iterdir() if path.suffix in harness.COMPILERS):
        fixture = Fixture(path)
        for build in builds_of(path.suffix, matrix_of(fixture, engine)):
            for variant in fixture.variants(build.tags):
                name = "-".join(filter(None, (engine, path.stem, variant, str(build))))
                yield pytest.param(fixture, build, variant, engine, id=name)


def words_of(fixture, directive, tags):
    return shlex.split(" ".join(fixture.texts(directive, tags)))


def build_commands(fixture, build, tags):
    suffix = fixture.path.suffix
    compiler = build.command(suffix)
    harness.need_programs(compiler[0])
    libraries = [shlex.split(text) for text in fixture.texts("library", tags)]
    commands = [[*build.command(suffix, shared=True), *words, "-o", name] for name, *words in libraries]
    taken = {word for library in libraries for word in library}
    units = [name for name in fixture.files if Path(name).suffix == suffix and name not in taken]
    linked = ["-L.", "-Wl,-rpath,$ORIGIN", *(f"-l:{name}" for name, *_ in libraries)] if libraries else []
    flags = words_of(fixture, "flags", tags)
    if suffix == ".go":  # it takes no flag after a file
        commands.append([*compiler, *flags, "-o", "program", *units])
    else:
        commands.append([*compiler, *units, *flags, *linked, "-o", "program"])
    for step in fixture.texts("after", tags):
        harness.need_programs(step.split()[0])
        commands.append(["sh", "-ec", step])
    return commands


def build_in(folder, fixture, commands):
    shutil.copy(harness.FIXTURES / "fixture.h", folder)
    for name, lines in fixture.files.items():
        (folder / name).write_text("\n".join(lines) + "\n")
    env = harness.GO_ENVIRONMENT if fixture.path.suffix == ".go" else None
    for command in commands:
        harness.run(*command, cwd=folder, env=env)


def build_program(fixture, build, tags, folder):
    """Leaves ./program in the folder, and returns the commands that made it."""
    commands = build_commands(fixture, build, tags)
    shown = [f"cd {shlex.quote(str(folder))} && {shlex.join(command)}" for command in commands]
    # Only these builds are asked for again, by another engine or a later pass.
    if not SHARED_BUILDS or build not in builds_of(fixture.path.suffix, "pairwise") or fixture.texts("after", tags):
        build_in(folder, fixture, commands)
        return shown
    name = hashlib.sha256(repr((fixture.files, commands)).encode()).hexdigest()[:20]
    shared = Path(SHARED_BUILDS, name)
    with open(f"{shared}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not shared.exists():
            fresh = Path(tempfile.mkdtemp(dir=SHARED_BUILDS))
            build_in(fresh, fixture, commands)
            with suppress(FileExistsError):  # a lock does not reach from one guest to another
                shared.symlink_to(fresh)
    shutil.copytree(shared, folder, symlinks=True, dirs_exist_ok=True)
    return shown


def probe_options(checks):
    """A target applies to every -e after it, so the checks without one come first."""
    options, target = [], ""
    for name, check in sorted(checks.items(), key=lambda item: item[1].target):
        if check.target != target:
            target = check.target
            options += ["-x", target]
        options += ["-e", f"{name}={check.spec}"]
    return options


def faults_of_run(fixture, tags, recording):
    for word, stream in ("prints", recording.stdout), ("says", recording.stderr):
        yield from (f"missing: {word} {text}" for text in fixture.texts(word, tags) if text not in stream)
    counts = dict(word.split("=") for word in ["lost=0", *words_of(fixture, "counts", tags)])
    for name, count in counts.items():
        if recording.end[name] != int(count):
            yield f"want {name}={count}, got {recording.end[name]}"


@pytest.mark.parametrize("fixture, build, variant, engine",
                         [case for engine in harness.ENGINES for case in all_builds(engine)])
def test_fixture(fixture, build, variant, engine, tmp_path):
    harness.need_engine(engine)
    kin = harness.KIN[engine]
    tags = build.tags | {variant, kin} | ({"fetches"} if engine == "kernel" and harness.AVOIDS_BPF else set())
    checks = {f"check{number}": check for number, check in enumerate(fixture.checks(tags), 1)}
    assert checks, "no probe applies to this build"
    built_by = build_program(fixture, build, tags, tmp_path)
    program = words_of(fixture, "run", tags) or ["./program"]
    recording = harness.record(tmp_path, *words_of(fixture, "options", tags), *probe_options(checks), "--", *program,
                               engine=engine, status=None)

    if recording.returncode != 0:
        faults = [f"the run of {fixture.path.name} failed"]
    else:
        faults = list(faults_of_run(fixture, tags, recording))
        for name, check in checks.items():
            hits = recording.hits(name)
            if "fetches" in tags and "BPF would read more" in recording.stderr:
                check.declinable = set(check.columns)
                own = check.faults(hits)
            else:
                own = check.faults(hits) or declines.new_ones(fixture, check, check.declined(hits), build, kin)
            faults += [f"{check.where}: '{check.spec}': {fault}" for fault in own]
    if faults:
        steps = [f"$ {command}" for command in built_by]
        pytest.fail("\n".join([*faults, "", "To reproduce:", *steps, str(recording)]), pytrace=False)
    shutil.rmtree(tmp_path)
