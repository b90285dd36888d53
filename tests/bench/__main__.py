"""Runs probectl, perf, bpftrace, uftrace and gdb on the same work. doc/performance.md has the method."""
import argparse
import os
import shutil
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Callable

from loaded_redis import LOADS, throughput_kept
from measure import Incomplete, Run, Seconds, Trial, compare, complete_runs, expect, judge, medians, run, show
from programs import build_blocks, build_locals, build_long, build_loops, build_many, build_sdt, build_slots

PROBECTL = os.environ.get("PROBECTL", "probectl")
PERF_GROUP = f"bench{os.getpid()}"
KERNEL_NAMES = ["do_sys_openat2", "vfs_read", "tcp_v4_connect", "schedule_timeout", "do_exit", "ip_rcv", "ksys_write"]


class Bench:
    def __init__(self, folder: Path, runs: int, vmlinux: str | None) -> None:
        self.folder, self.runs, self.few_runs, self.vmlinux = folder, runs, min(runs, 3), vmlinux

    def checked(self, result: Run, marker: str, hits: int, may_repeat: bool = False) -> Run:
        output = self.folder / "hits.txt"
        found = output.read_text(errors="replace").count(marker)
        output.unlink()  # or the next tool would pay for emptying it
        expect(found, hits, may_repeat)
        return result

    def probectl(self, options: str, command: str, hits: int, under: str = "") -> Run:
        """A quick look is printed, as a user would have it, and anything longer is written to a file."""
        is_look = 0 < hits <= 100 and "if" not in options
        output = "> hits.txt" if is_look else ""
        result = run(self.folder, f"{under} {PROBECTL} record {'' if is_look else '-o hits.txt'} {options} "
                                  f"./{command} {output}")
        return self.checked(result, "a=", hits)

    def dprintf(self, command: str, hits: int) -> Run:
        program, count = command.split()
        script = 'dprintf work,"a=%ld b=%d\\n",a,b'
        result = run(self.folder, f"gdb -nx -batch -ex '{script}' -ex 'run {count}' ./{program} > hits.txt",
                     "grep each= hits.txt")
        return self.checked(result, "a=", hits)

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
        return self.checked(result, " a=", hits, may_repeat=True)

    def bpftrace(self, function: str, command: str, hits: int, predicate: str = "", more: str = "") -> Run:
        script = (f"uprobe:./{command.split()[0]}:{function} {predicate} "
                  f'{{ printf("%s a=%ld b=%d\\n", comm, arg0, arg1); {more} }}')
        return self.checked(run(self.folder, f"BPFTRACE_PERF_RB_PAGES={4096 if hits > 1000 else 64} "
                                             f"bpftrace -q -o hits.txt -e '{script}' -c './{command}'"), " a=", hits)

    def all_three(self, function: str, arguments: str, command: str, hits: int,
                  inside: bool = False) -> dict[str, Trial]:
        tools = {"probectl": partial(self.probectl, f"-e '{function} {arguments}'", command, hits),
                 "perf": partial(self.perf, function, arguments, command, hits),
                 "bpftrace": partial(self.bpftrace, function, command, hits)}

        def timed(tool: str) -> Seconds:
            result = tools[tool]()
            return result.number("each") if inside else result.seconds

        return {tool: partial(timed, tool) for tool in tools if tool == "probectl" or shutil.which(tool)}

    def look(self) -> None:
        compare("One look", self.all_three("work", "a", "O0 9", 9), self.runs, 0.35)

    def million(self) -> None:
        compare("1,000,000 hits", self.all_three("work", "a b", "push 1000000", 10**6), self.few_runs, 0.6)

    def cost(self) -> None:
        for build, target in (("endbr", 0.55), ("O0", 0.55), ("push", 1.15), ("O0-call", None)):
            trials = self.all_three("work", "a b", f"{build} 50000", 50000, inside=True)
            compare(f"Cost of a hit, {build}", trials, self.runs, target)

    def conditions(self) -> None:
        def cost(options: str, hits: int, calls: int = 300000) -> Trial:
            return lambda: self.probectl(options, f"push {calls}", hits).number("each")

        def beside_fetches(options: str, calls: int) -> dict[str, Trial]:
            return {"probectl": cost(options, calls, calls), "--no-bpf": cost(f"--no-bpf {options}", calls, calls)}

        rare = partial(self.bpftrace, "work", "push 300000", 1, "/arg0 == 200000/", "print(ustack);")
        compare("A condition that holds once in 300,000 calls, with -g",
                {"probectl": cost("-g -e 'work a b if a == 200000'", 1), "bpftrace": lambda: rare().number("each")},
                self.runs, 1.1)
        compare("A condition that always holds", beside_fetches("-e 'work a b if a >= 0'", 50000), self.runs, 0.8)
        compare("The same with -g", beside_fetches("-g --buffer-size 256M -e 'work a b if a >= 0'", 10000), self.runs,
                0.8)
        compare("One look at a string",
                {"probectl": lambda: self.probectl("-e 'work a text'", "O0 9", 9).seconds,
                 "--no-bpf": lambda: self.probectl("--no-bpf -e 'work a text'", "O0 9", 9).seconds}, self.runs)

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
            print("Resolving in vmlinux: skipped; name one with --vmlinux")
            return
        times = [medians(self.resolvers("-k", self.vmlinux, name), self.few_runs) for name in KERNEL_NAMES]
        ours, perf = (statistics.median(each[tool] for each in times) for tool in ("probectl", "perf"))
        compare("Resolving in vmlinux, median name", {"probectl": lambda: ours, "perf": lambda: perf}, 1, 0.1)
        compare("Resolving kfree", self.resolvers("-k", self.vmlinux, "kfree"), self.few_runs, 0.5)

    def ptrace(self) -> None:
        compare("One look under ptrace",
                {"probectl": lambda: self.probectl("--engine ptrace -e 'work a b'", "O0 9", 9).seconds,
                 "gdb": lambda: self.dprintf("O0 9", 9).seconds}, self.runs)
        compare("Cost of a hit under ptrace",
                {"probectl": lambda: self.probectl("--engine ptrace -e 'work a b'", "push 5000", 5000).number("each"),
                 "gdb": lambda: self.dprintf("push 5000", 5000).number("each")}, self.runs, 0.2)

    def uftrace(self, command: str, calls: int) -> Run:
        result = run(self.folder, f"uftrace record -P work -a ./{command}")
        report = run(self.folder, "uftrace report -f call", "rm -r uftrace.data").output
        expect(sum(int(line.split()[0]) for line in report.splitlines() if line.split()[1:] == ["work"]), calls)
        return result

    def replayed(self, command: str, calls: int) -> None:
        """From the command to the text of every call."""
        def uftrace() -> Seconds:
            result = run(self.folder, f"uftrace record --no-libcall -P work -a ./{command}",
                         "uftrace replay > hits.txt", "rm -r uftrace.data")
            return self.checked(result, " work(", calls).seconds

        compare(f"{calls:,} calls as text, with jumps",
                {"probectl": lambda: self.probectl("--engine jump -e 'work()'", command, calls).seconds,
                 "uftrace": uftrace}, self.runs if calls < 1000 else self.few_runs)

    def calls(self) -> None:
        self.replayed("O0 9", 9)
        self.replayed("push 1000000", 10**6)
        self.replayed("push 10000000", 10**7)

    def jump_calls(self, calls: int, target: float | None) -> None:
        command = f"push {calls}"
        compare(f"A call with its arguments and result, {calls:,} times, with jumps",
                {"probectl": lambda: self.probectl("--engine jump -e 'work()'", command, calls).number("each"),
                 "uftrace": lambda: self.uftrace(command, calls).number("each")},
                self.runs if target else self.few_runs, target)

    def jump(self) -> None:
        self.jump_calls(10**6, 0.5)
        self.jump_calls(10**7, None)
        never = "--engine jump -e 'work a b if a < 0'"
        compare("A false condition, with jumps",
                {"probectl": lambda: self.probectl(never, "push 30000000", 0).number("each"),
                 "bpftrace": lambda: self.bpftrace("work", "push 500000", 0, "/(int64)arg0 < 0/").number("each")},
                self.runs, 0.02)
        million = self.all_three("work", "a b", "push 1000000", 10**6)
        million["probectl"] = lambda: self.probectl("--engine jump -e 'work a b'", "push 1000000", 10**6).seconds
        compare("1,000,000 hits, with jumps", million, min(self.runs, 5), 0.1)
        for name, options, hits in (("two arguments", "-e 'work a b'", 10**6), ("a string", "-e 'work a text'", 10**6),
                                    ("-g", "-g -e 'work a'", 10**5),
                                    ("a false condition on memory", "-e 'work a if *text == 0'", 0)):
            trial = partial(self.probectl, f"--engine jump {options}", f"push {hits or 10**7}", hits)
            times = [result.number("each") for result in complete_runs(trial, self.runs)]
            print(f"Cost of a jump's hit with {name}: {show(statistics.median(times))}", flush=True)

    def redis(self) -> None:
        for name, load in LOADS.items():
            function, kept = throughput_kept(self.folder, PROBECTL, load, 3 * self.runs + 4)
            print(f"redis, {name}, with a false condition on {function}, with jumps: {kept:.1%} of its throughput, "
                  f"target 95%: {'met' if kept >= 0.95 else 'MISSED'}", flush=True)

    def grow(self, label: str, options: str, command: str, hits: int) -> None:
        trial = partial(self.probectl, options, command, hits, under="/usr/bin/time -f peak=%M")
        results = complete_runs(trial, self.few_runs)
        if not results:
            print(f"{label}: no run was complete")
            return
        seconds = statistics.median(result.seconds for result in results)
        peak = max(result.number("peak") for result in results) / 1024
        print(f"{label}: {show(seconds)}, {peak:.0f} MiB", flush=True)

    def growth(self) -> None:
        for hits in (10**5, 10**6, 10**7):
            self.grow(f"{hits:,} hits", "-e 'work a b'", f"push {hits}", hits)
        for sites in (100, 1000, 10000):
            program = build_many(self.folder, sites)
            self.grow(f"{sites:,} sites", "-e 'job* $params'", program, sites)
            dry_run = partial(self.seconds_of, f"{PROBECTL} add -n -x ./{program} 'job* $params' > /dev/null")
            compare("  resolving them", {"probectl": dry_run}, self.few_runs)
        (self.folder / "many.conf").write_text("".join(f"job{number} a\n" for number in range(1000)))
        self.grow("A config of 1,000 specs", "-c many.conf", "many1000", 1000)

    def planning_time(self, command: str, program: str, specs: list[str]) -> Trial:
        """CPU time, which the machine's load changes least."""
        config = self.folder / f"{program}-{len(specs)}.conf"
        config.write_text("".join(f"{spec}\n" for spec in specs))

        def trial() -> Seconds:
            result = run(self.folder, f"exec {PROBECTL} {command} -x ./{program} -c {config.name} > /dev/null")
            return result.user_seconds + result.system_seconds

        return trial

    def scaling(self, label: str, command: str, build: Callable[[Path, int], str],
                specs: Callable[[int], list[str]]) -> None:
        """Ten times the work must take at most fifteen times as long."""
        trials = {f"{count:,}": self.planning_time(command, build(self.folder, count), specs(count))
                  for count in (500, 5000)}
        times = medians(trials, self.runs)
        verdict = ""
        if len(times) == len(trials):
            ratio = times["5,000"] / times["500"]
            verdict = f"; ratio {ratio:.3g}{judge(ratio, 15)}"
        figures = ", ".join(f"{count} in {show(seconds)}" for count, seconds in times.items())
        print(f"Planning {label}: {figures}{verdict}", flush=True)

    def planning(self) -> None:
        def numbered(spec: str, first: int = 0) -> Callable[[int], list[str]]:
            return lambda count: [spec.format(first + number) for number in range(count)]

        self.scaling("specs", "record -n", build_many, numbered("job{} a"))
        self.scaling("specs, for add", "add -n", build_many, numbered("job{} a"))
        self.scaling("lines, a spec for each", "record -n", build_long, numbered("work:{} a", first=2))
        self.scaling("lines, a pattern for each", "record -n", build_long, numbered("work;sink=a+{}? a"))
        self.scaling("lines, as one glob", "record -n", build_long, lambda count: ["work;sink=* a"])
        self.scaling("locals", "record -n", build_locals, lambda count: [f"work:{count + 2} $vars"])
        self.scaling("locals in slots", "record -n", build_slots, lambda count: [f"work:{count + 2} $vars"])
        self.scaling("blocks, each with its local", "record -n", build_blocks, numbered("work:{0} local{0}", first=2))
        self.scaling("blocks, each with $vars", "record -n", build_blocks, numbered("work:{} $vars", first=2))
        self.scaling("blocks, each with a global", "record -n", build_blocks, numbered("work:{} sink", first=2))
        self.scaling("SDT probes", "record -n", build_sdt, numbered("sdt_bench:mark{} $params"))

    def features(self) -> None:
        # The program copies stacks faster than they can be read, so the buffer must hold them all.
        features = {"a string": "-e 'work a text'", "FUNC()": "-e 'work() a b'",
                    "-g": "-g --buffer-size 256M -e 'work a'"}
        for name, options in features.items():
            results = complete_runs(partial(self.probectl, options, "push 10000", 10000), self.runs)
            times = [result.number("each") for result in results]
            figure = show(statistics.median(times)) if times else "no run was complete"
            print(f"Cost of a hit with {name}: {figure}", flush=True)

    def hits_per_second(self, format_name: str) -> float:
        """probectl's user time is all that it does with a hit, from the ring to the text."""
        hits = 3 * 10**6
        result = run(self.folder, f"{PROBECTL} record --format {format_name} -o hits.txt -e 'work a b' ./push {hits}")
        self.checked(result, " a=" if format_name == "text" else '"args":{', hits)
        return hits / (result.user_seconds - result.number("user"))

    def format(self) -> None:
        for name in "text", "json":
            rates = complete_runs(partial(self.hits_per_second, name), self.few_runs)
            figure = f"{statistics.median(rates) / 1e6:.1f} million hits a second" if rates else "no run was complete"
            print(f"Evaluating and formatting, {name}: {figure}", flush=True)

    def replay(self) -> None:
        # The buffers hold every hit, so that both recordings are whole.
        run(self.folder, f"{PROBECTL} record --buffer-size 256M -o hits.jsonl -e 'work a b' ./push 1000000")
        expect((self.folder / "hits.jsonl").read_text().count('"args":{'), 10**6)
        run(self.folder, f"perf probe -q -x ./push '{PERF_GROUP}:work=work a b'")
        try:
            recorded = run(self.folder,
                           f"perf record -q -B -N --no-bpf-event -m 256M -e '{PERF_GROUP}:*' ./push 1000000",
                           "perf script > hits.txt")
            self.checked(recorded, " a=", 10**6, may_repeat=True)
            for verb, options, target in (("script", "", 0.5), ("report", "--stdio", None)):
                compare(f"{verb} on a million hits",
                        {"probectl": partial(self.seconds_of, f"{PROBECTL} {verb} hits.jsonl > /dev/null"),
                         "perf": partial(self.seconds_of, f"perf {verb} {options} > /dev/null")},
                        self.runs, target)
        finally:
            run(self.folder, f"perf probe -q -d '{PERF_GROUP}:*'")


def main() -> int:
    jobs = ["look", "million", "cost", "conditions", "glob", "resolve", "ptrace", "jump", "calls", "redis",
            "growth", "planning", "features", "format", "replay"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=jobs, default=jobs)
    parser.add_argument("--runs", type=int, default=9, help="for the quick jobs; the slow ones take 3 at most")
    parser.add_argument("--vmlinux", help="a kernel with debug info, to resolve names in")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), options.runs, options.vmlinux)
        for tool in PROBECTL, "perf", "bpftrace", "uftrace", "gdb", "gcc":
            print(run(bench.folder, f"{tool} --version").output.splitlines()[0])
        build_loops(bench.folder)
        for job in options.jobs:
            getattr(bench, job)()
    return 0


if __name__ == "__main__":
    sys.exit(main())
