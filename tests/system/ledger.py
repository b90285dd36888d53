"""programs/ledger.c and its own figures, for the tests of tables and of --if."""
import json
import math
from collections import defaultdict

import harness
import live

SERVE = "serve() fd path *request slot done"


def build(folder, *flags):
    """Without tail calls, so that each caller is on the stack."""
    return live.build(folder, "ledger.c", "-fno-optimize-sibling-calls", *flags)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


def report(*words, **options):
    """The lines of `probectl report --format json WORDS`."""
    return json_lines(harness.probectl("report", "--format", "json", *words, **options).stdout)


def grouped(requests, *keys):
    groups = defaultdict(list)
    for request in requests:
        groups[tuple(request[key] for key in keys)].append(request)
    return groups


def rows_of(table):
    return {tuple(row["keys"].values()): row for row in table["rows"]}


def counts_of(table):
    return {keys: row["count"] for keys, row in rows_of(table).items()}


def tally(requests, *keys):
    return {keys: len(group) for keys, group in grouped(requests, *keys).items()}


def statistics(values):
    """What a row's `stats` must be, where None is a value that is unavailable."""
    known = sorted(value for value in values if value is not None)
    p50, p99 = (known[math.ceil(len(known) * percent / 100) - 1] for percent in (50, 99))
    return {"count": len(known), "sum": sum(known), "mean": sum(known) / len(known), "p50": p50, "p99": p99,
            "max": known[-1], "approximate": False, "unavailable": len(values) - len(known)}
