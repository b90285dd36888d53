"""Runs probectl, perf and bpftrace on the same work. doc/performance.md has the method."""
import argparse
import os
import re
import shutil
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

from measure import Incomplete, Run, Seconds, Trial, compare, expect, medians, run, show
from programs import build_loops, build_many

PROBECTL = os.environ.get("PROBECTL", "probectl")
PERF_GROUP = f"bench{os.getpid()}"
KERNEL_NAMES = ["do_sys_openat2", "vfs_read", "tcp_v4_connect", "schedule_timeout", "do_exit", "ip_rcv", "ksys_write"]


class Bench:
    def __init__(self, folder: Path, runs: int, vmlinux: str | None) -> None:
        self.folder, self.runs, self.few_runs, self.vmlinux = folder, runs, min(runs, 3), vmlinux

    def checked(self, result: Run, marker: str, hits: int) -> Run:
        expect((self.folder / "hits.txt").read_text(errors="replace").count(marker), hits)
        return result

    def probectl(self, options: str, command: str, hits: int) -> Run:
        return self.checked(run(self.folder, f"{PROBECTL} record -o hits.txt {options} ./{command}"), " a=", hits)

    def perf(self, function: str, arguments: str, command: str, hits: int) -> Run:
        place = f"{PERF_GROUP}:work={function}" if "*" not in function else function
        events = f"{PERF_GROUP}:*" if "*" not in function else f"probe_{command}:*"
        try:
            result = run(self.folder,
                         f"perf probe -q --max-probes 1000 -x ./{command.split()[0]} '{place} {arguments}'",
                         f"perf record -q -B -N --no-bpf-event -m {'16M' if hits > 1000 else '512K'} -e '{events}' "
                         f"./{command}", "perf script > hits.txt", f"perf probe -q -d '{events}'")
        except Incomplete:
            run(self.folder, f"perf probe -q -d '{events}' || true")
            raise
        return self.checked(result, " a=", hits)

    def bpftrace(self, function: str, command: str, hits: int) -> Run:
        script = f'uprobe:./{command.split()[0]}:{function} {{ printf("%s a=%ld b=%d\\n", comm, arg0, arg1); }}'
        return self.checked(run(self.folder, f"BPFTRACE_PERF_RB_PAGES={4096 if hits > 1000 else 64} "
                                             f"bpftrace -q -o hits.txt -e '{script}' -c './{command}'"), " a=", hits)

    def all_three(self, function: str, arguments: str, command: str, hits: int,
                  inside: bool = False) -> dict[str, Trial]:
        tools = {"probectl": partial(self.probectl, f"-e '{function} {arguments}'", command, hits),
                 "perf": partial(self.perf, function, arguments, command, hits),
                 "bpftrace": partial(self.bpftrace, function, command, hits)}

        def timed(tool: str) -> Seconds:
            result = tools[tool]()
            return time_inside(result) if inside else result.seconds

        return {tool: partial(timed, tool) for tool in tools if tool == "probectl" or shutil.which(tool)}

    def look(self) -> None:
        compare("One look", self.all_three("work", "a", "O0 9", 9), self.runs, 0.35)

    def million(self) -> None:
        compare("1,000,000 hits", self.all_three("work", "a b", "push 1000000", 10**6), self.few_runs, 0.6)

    def cost(self) -> None:
        for build, target in (("endbr", 0.55), ("O0", 0.55), ("push", 1.15)):
            trials = self.all_three("work", "a b", f"{build} 50000", 50000, inside=True)
            compare(f"Cost of a hit, {build}", trials, self.runs, target)

    def glob(self) -> None:
        trials = self.all_three("job*", "$params", build_many(self.folder, 100), 100)
        compare("100 functions", trials, self.few_runs, 0.05)

    def resolvers(self, option: str, target: str, name: str) -> dict[str, Trial]:
        commands = {"probectl": f"{PROBECTL} add -n {option} {target} {name}",
                    "perf": f"perf probe {option} {target} -D {name}"}
        return {tool: partial(self.seconds_of, command) for tool, command in commands.items()}

    def seconds_of(self, command: str) -> Seconds:
        return run(self.folder, command).seconds

    def resolve(self) -> None:
        for target, name in (("/usr/bin/python3", "PyList_Append"), ("/usr/bin/ld.gold", "main")):
            compare(f"Resolving in {target}", self.resolvers("-x", os.path.realpath(target), name), self.few_runs)
        if not self.vmlinux:
            print("Resolving in vmlinux: skipped; name one with --vmlinux, or run ./dev test-kernel first")
            return
        times = [medians(self.resolvers("-k", self.vmlinux, name), self.few_runs) for name in KERNEL_NAMES]
        ours, perf = (statistics.median(each[tool] for each in times) for tool in ("probectl", "perf"))
        compare("Resolving in vmlinux, median name", {"probectl": lambda: ours, "perf": lambda: perf}, 1, 0.1)
        compare("Resolving kfree", self.resolvers("-k", self.vmlinux, "kfree"), self.few_runs, 0.5)

    def growth(self) -> None:
        for hits in (10**5, 10**6):
            result = self.probectl("-e 'work a b'", f"push {hits}", hits)
            print(f"{hits:,} hits: {show(result.seconds)}, {result.peak_mib:.0f} MiB with the ring buffers")
        for sites in (100, 1000, 10000):
            result = self.probectl("-e 'job* $params'", build_many(self.folder, sites), sites)
            print(f"{sites:,} sites: {show(result.seconds)}, {result.peak_mib:.0f} MiB")
        (self.folder / "many.conf").write_text("".join(f"job{number} a\n" for number in range(1000)))
        print(f"A config of 1,000 specs: {show(self.probectl('-c many.conf', 'many1000', 1000).seconds)}")

    def features(self) -> None:
        features = {"a string": "-e 'work a text'", "FUNC()": "-e 'work() b a'", "-g": "-g -e 'work a'"}
        for name, options in features.items():
            times = [time_inside(self.probectl(options, "push 20000", 20000)) for _ in range(self.few_runs)]
            print(f"Cost of a hit with {name}: {show(statistics.median(times))}")

    def replay(self) -> None:
        run(self.folder, f"{PROBECTL} record -o hits.jsonl -e 'work a b' ./push 1000000")
        self.perf("work", "a b", "push 1000000", 10**6)
        run(self.folder, f"perf probe -q -x ./push '{PERF_GROUP}:work=work a b'")
        try:
            for verb, options in (("script", ""), ("report", "--stdio")):
                compare(f"{verb} on a million hits",
                        {"probectl": partial(self.seconds_of, f"{PROBECTL} {verb} hits.jsonl > /dev/null"),
                         "perf": partial(self.seconds_of, f"perf {verb} {options} > /dev/null")}, self.few_runs)
        finally:
            run(self.folder, f"perf probe -q -d '{PERF_GROUP}:*'")


def time_inside(result: Run) -> Seconds:
    found = re.search(r"each=([\d.]+)", result.output)
    if not found:
        raise Incomplete("the program did not finish")
    return float(found[1])


def main() -> int:
    jobs = ["look", "million", "cost", "glob", "resolve", "growth", "features", "replay"]
    cached = sorted(Path.home().glob(".cache/probectl/**/usr/lib/debug/boot/vmlinux-6.1.*"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=jobs, default=jobs)
    parser.add_argument("--runs", type=int, default=9, help="for the quick jobs; the slow ones take 3 at most")
    parser.add_argument("--vmlinux", default=str(cached[0]) if cached else None)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), options.runs, options.vmlinux)
        build_loops(bench.folder)
        for job in options.jobs:
            getattr(bench, job)()
    return 0


if __name__ == "__main__":
    sys.exit(main())
