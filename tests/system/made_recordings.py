"""Recordings that are made up, for times, sizes and strings that no real run gives on demand."""
import json

NUMBER = {"kind": "signed", "name": "n", "size": 8}


def site(probe, kind="call", *args):
    return {"kind": kind, "probe": probe, "func": probe, "args": list(args)}


def moment(index, ns, tid=1, **more):
    """A hit of the site with that index."""
    return {"type": "hit", "ns": ns, "pid": 1, "tid": tid, "comm": "app", "site": index, **more}


def lasting(index, start, end, kind="call", **more):
    return moment(index, end, **more) | {"type": kind, "duration_ns": None if start is None else end - start}


def stack(*symbols):
    """Innermost first."""
    return [{"address": "0x10", "symbol": symbol, "offset": 0, "dso": "/app"} for symbol in symbols]


def write(path, sites, records, **totals):
    """The records are objects, or lines of JSON."""
    start = {"type": "start", "format": 1, "host": "box", "kernel": "6.1.0", "engine": "kernel", "command": "app",
             "realtime_ns": "1700000000000000000", "sites": sites}
    hits = 0
    with open(path, "w") as file:
        print(json.dumps(start), file=file)
        for record in records:
            is_line = isinstance(record, str)
            hits += is_line or record["type"] in ("hit", "call", "span")
            file.write((record if is_line else json.dumps(record)) + "\n")
        print(json.dumps({"type": "end", "hits": hits, "lost": 0, **totals}), file=file)
    return path


REQUEST_SITES = [site("serve"), site("request", "call", NUMBER), site("step", "call", NUMBER)]


def requests(count, threads=4):
    """Lines for REQUEST_SITES. Each thread serves requests, which take 700 ns and have three steps of 100 ns."""
    line = '{"type":"call","ns":%d,"pid":1,"tid":%d,"comm":"app","site":%d,"args":{"n":%d},"duration_ns":%d}'
    for n in range(count):
        start, tid = 1000 * (n + 1), 1 + n % threads
        for step in range(3):
            yield line % (start + 200 * (step + 1), tid, 2, step, 100)
        yield line % (start + 700, tid, 1, n, 700)
    for tid in range(1, threads + 1):
        yield lasting(0, 0, 1000 * (count + 1), tid=tid)
