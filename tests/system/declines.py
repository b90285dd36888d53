"""`may-decline` allows any build to mark a value. This holds the known compilers to those that they mark today."""
import fcntl
import json
import os

import harness
import processor

# arm64's lists only what it declines beyond x86-64.
LEDGERS = [harness.FIXTURES / "declined.json", *[harness.FIXTURES / "declined-arm64.json"] * processor.IS_ARM64]
KNOWN_COMPILERS = processor.choose(x86_64={"gcc12", "gcc14", "clang14", "clang19"}, arm64={"gcc12", "clang14"})


def read_ledger(path):
    with path.open() as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        return json.load(file)


def add_to_ledger(keys, build):
    with LEDGERS[-1].open("r+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        ledger = json.load(file)
        for key in keys:
            ledger[key] = " ".join(sorted({*ledger.get(key, "").split(), build}))
        file.seek(0)
        file.write(json.dumps(ledger, indent=1, sort_keys=True) + "\n")


def new_ones(fixture, check, names, build, engine):
    """In words, those of the declined `names` that were answered when the ledger was written."""
    if not names or build.compiler in ("rustc", "go"):
        return []
    if harness.compiler_release(build.compiler) not in KNOWN_COMPILERS:
        return []
    keys = {f"{fixture.path.name}: {check.as_written}: {name}, {engine}": name for name in names}
    own = f"{harness.compiler_release(build.compiler)}-{build.level}"
    ledgers = [read_ledger(path) for path in LEDGERS]
    new = [key for key in keys if not any(own in ledger.get(key, "").split() for ledger in ledgers)]
    if new and os.environ.get("PROBECTL_ACCEPT_DECLINES"):
        add_to_ledger(new, own)
        return []
    return [f"{keys[key]} was answered, and is now declined; see tests/README.md" for key in new]
