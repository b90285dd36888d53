"""--format html, in headless Chromium."""
import json
import os
import re
import shutil

import pytest

import harness
import live
from harness import probectl, record
from made_recordings import NUMBER, REQUEST_SITES, lasting, moment, requests, site, stack, write

webdriver = pytest.importorskip("selenium.webdriver", reason="python3-selenium is not installed")

# The page's own layout, in pixels.
ROW, GUTTER, AXIS, LANE_PADDING = 19, 170, 22, 5
CONTROL = 2  # among the keys that are held
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND",
         "--window-size=1300,1400",
         # These only save time: the browser's own furniture, a process for each page, and animations.
         "--kiosk", "--disable-extensions", "--disable-site-isolation-trials", "--process-per-site",
         "--disable-features=BackForwardCache,RenderDocument,SpareRendererForSitePerProcess",
         "--disable-software-rasterizer", "--disable-smooth-scrolling", "--force-prefers-reduced-motion"]


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, path):
        self.driver.get_log("performance")
        self.driver.get(path.as_uri())
        self.settle()

    def settle(self):
        """Waits until what is due has been painted."""
        self.driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent)", selector)

    def text(self, selector):
        return self.texts(selector)[0]

    def rows(self, table=1):
        return self.driver.execute_script(
            "return [...document.querySelectorAll('tbody')[arguments[0]].rows]"
            ".map((row) => [...row.cells].map((cell) => cell.textContent))", table - 1)

    def press(self, within, label):
        next(each for each in self.driver.find_elements("css selector", f"{within} button")
             if each.get_attribute("textContent") == label).click()
        self.settle()

    def type(self, selector, text):
        """As by pasting, since each key would start a search."""
        self.driver.execute_script("arguments[0].focus(); arguments[0].select()", self.find(selector))
        self.driver.execute_cdp_cmd("Input.insertText", {"text": text})
        self.settle()

    def mouse(self, kind, picture, share, y, left=0, **more):
        """At a share of the picture's width right of `left`, and y pixels below its top."""
        box = self.driver.execute_script("arguments[0].scrollIntoView(); return arguments[0].getBoundingClientRect()",
                                         self.find(f"{picture} canvas"))
        self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", {
            "type": kind, "x": box["x"] + left + share * (box["width"] - left), "y": box["y"] + y, **more})

    def drag(self, picture, start, end, y, left=0):
        for kind, share in ("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end):
            self.mouse(kind, picture, share, y, left, button="left", clickCount=1)
        self.settle()

    def click_frame(self, share, depth):
        self.drag("#flame-view", share, share, (depth + 0.5) * ROW)
        return self.text("#flame-status")

    def click_record(self, share, row):
        self.drag("#timeline-view", share, share, AXIS + LANE_PADDING + (row + 0.5) * ROW, GUTTER)
        return self.texts("#timeline-record > div")

    def find_record(self, query):
        self.type("#timeline-search", query)
        self.find("#timeline-search").send_keys(webdriver.Keys.ENTER)
        return self.texts("#timeline-record > div")

    def picture(self, selector):
        return self.driver.execute_script("return arguments[0].toDataURL()", self.find(f"{selector} canvas"))

    def requests(self):
        events = [json.loads(entry["message"])["message"] for entry in self.driver.get_log("performance")]
        urls = [event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"]
        return [url for url in urls if not url.startswith("data:")]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    harness.need_programs("chromium", "chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in *FLAGS, f"--user-data-dir={tmp_path_factory.mktemp('chromium')}":
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as driver:
        driver.get("about:blank")  # the start page would go on making requests
        yield driver


@pytest.fixture
def show(browser, tmp_path):
    """Opens the page of a recording. Whatever the test does, it must log nothing and ask for nothing."""
    page, path = Page(browser), tmp_path / "page.html"

    def open_page(recording, *options):
        probectl("script", "--format", "html", "-o", path, *options, recording)
        page.open(path)
        return page

    yield open_page
    assert browser.get_log("browser") == []
    assert page.requests() == [path.as_uri()]


def test_a_real_run_has_the_programs_own_figures(tmp_path, show):
    program = live.build(tmp_path, "calls.c")
    recording = record(tmp_path, "-g", "-e", "fib() n", "-e", "take n", program, engine="ptrace")
    fibs = [int(n) for n in re.findall(r"fib\(n=(\d+)", recording.stdout)]
    told = len(fibs)
    page = show(tmp_path / "recording.jsonl", "--weight", "n", "--sort", "probe", "--stats", "n", "--hist", "n")
    assert page.texts("#specs code") == ["fib() n", "take n"] and page.texts("#totals dd") == [str(told + 12), "0"]
    assert "1 record whose 'n' is negative" in page.text("#notes")
    assert [[row[0], *row[2:4]] for row in page.rows()] == [
        ["12", "take", "5,044"], [str(told), "fib()", str(sum(fibs))]]
    assert page.texts("figure h3") == [f"n of fib() {told} values", "n of take 12 values",
                                       f"duration of fib() {told} values"]
    page.type("#flame-search", "take_small")
    assert page.text("#flame-matches") == f"matched 45 n, {45 / (5045 + sum(fibs)):.2%}"
    assert page.find_record("n=5000")[0] == "take n=5000"
    assert page.texts("#timeline-record li")[:3] == ["take", "take_large", "main"]


def test_the_flame_graph_zooms_and_searches(tmp_path, show):
    stacks = [stack("parse", "main")] * 6 + [stack("eval", "eval", "main")] * 3 + [stack("parse", "eval", "main")]
    page = show(write(tmp_path / "r", [site("p", "hit")], [moment(0, 1, stack=each) for each in stacks]))
    whole = page.picture("#flame-view")
    assert page.click_frame(0.7, 3) == "parse: 6 records, 60.00%"
    assert page.picture("#flame-view") != whole
    assert page.click_frame(0.5, 2) == "main: 10 records, 100.00%"
    assert page.click_frame(0.1, 3) == "eval: 4 records, 40.00%"
    assert page.click_frame(0.9, 4) == "parse: 1 record, 10.00%"
    page.find("#flame-view").send_keys(webdriver.Keys.ARROW_LEFT)
    assert page.text("#flame-status") == "eval: 3 records, 30.00%"
    page.press("#flame", "Reset")
    assert page.picture("#flame-view") == whole
    for query, matched in ("EVA", "4 records, 40"), ("/^p.*e$/", "7 records, 70"), ("/(/", "0 records, 0"):
        page.type("#flame-search", query)
        assert page.text("#flame-matches") == f"matched {matched}.00%"
    page.press("#flame", "Reset")
    light = page.picture("#flame-view")
    dark = {"name": "prefers-color-scheme", "value": "dark"}
    page.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [dark]})
    live.wait_for(lambda: page.picture("#flame-view") != light, "the dark colours")
    page.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})


def test_the_timeline_zooms_and_shows_values(tmp_path, show):
    sites = [site("handle", "call", NUMBER), site("parse", "call", NUMBER), site("job", "span", NUMBER)]
    records = [lasting(1, 100_000, 300_000, args={"n": 1}), lasting(0, 0, 400_000, args={"n": 2}),
               {"type": "lost", "ns": 450_000, "count": 7}, lasting(2, 200_000, 800_000, "span", args={"n": 3}),
               lasting(0, 500_000, 1_000_000, args={"n": 4}) | {"type": "unfinished", "why": "killed by SIGSEGV"}]
    page = show(write(tmp_path / "r", sites, records, lost=7, unpaired=1, exit=139, signal=11))
    assert "killed by signal 11" in page.text("#notes") and page.texts("#totals .bad") == ["7"]
    assert page.click_record(0.2, 1) == ["parse(n=1)", "call of 200.0us at 0.000100000s · app/1"]
    assert page.click_record(0.9, 0)[1] == "call of 500.0us at 0.000500000s, unfinished: killed by SIGSEGV · app/1"
    assert page.click_record(0.6, 2.5) == ["job n=3", "span of 600.0us at 0.000200000s · app/1"]
    page.drag("#timeline-activity", 0.1, 0.3, 10, GUTTER)
    assert re.fullmatch(r"20\d\.\dus from 0\.00009\ds", page.text("#timeline-status"))
    assert page.click_record(0.9, 1)[0] == "parse(n=1)"
    page.drag("#timeline-view", 0.9, 0.1, AXIS + ROW, GUTTER)
    assert re.fullmatch(r"20\d\.\dus from 0\.00025\ds", page.text("#timeline-status"))
    page.press("#timeline", "Reset")
    page.press("#timeline", "+")
    assert page.text("#timeline-status").startswith("505.0us from")
    page.mouse("mouseWheel", "#timeline-view", 0.5, AXIS + ROW, GUTTER, deltaX=0, deltaY=-200, modifiers=CONTROL)
    live.wait_for(lambda: page.text("#timeline-status").startswith("185.8us from"), "the wheel to zoom")
    assert page.click_frame(0.2, 3) == "parse: 200.0us, 50.00%"


def test_leaks_are_drawn_by_their_bytes_and_a_crowded_lane_says_so(tmp_path, show):
    leak = {"type": "unfinished", "why": "the run ended"}
    records = [lasting(0, 0, 50, "span", args={"n": 1000}, stack=stack("malloc", "tidy"))]
    records += [lasting(0, 100 + n, 900, args={"n": n}, stack=stack("malloc", "leaky")) | leak for n in range(30)]
    page = show(write(tmp_path / "r", [site("block", "span", NUMBER)], records), "--unfinished", "--weight", "n")
    assert page.click_frame(0.99, 2) == f"leaky: {sum(range(30))} n, 100.00%"
    assert page.text("#flame-caveat").startswith("No stack goes beyond the caller.")
    assert "last row has 5 more records than it can show" in page.text("#timeline-caveat")


def test_tables_sort_and_keep_large_integers_exact(tmp_path, show):
    numbers = [2**53 + 1, 2**53, 9, 2**64 - 1, 10, 9, 2**53 + 1, 2**53 + 1]
    sites = [site("p", "hit", NUMBER | {"kind": "unsigned"})]
    page = show(write(tmp_path / "r", sites, [moment(0, 1, args={"n": n}) for n in numbers]),
                "--sort", "n", "--stats", "n", "--weight", "n", "--if", "n > 1")
    assert page.text("#notes") == "This page has only the records that pass: n > 1"
    for order in sorted(set(numbers)), sorted(set(numbers), reverse=True):
        page.press(".table", "n")
        assert [row[2:4] for row in page.rows()] == [[str(n), f"{n * numbers.count(n):,}"] for n in order]
    page.press(".table", "hits")
    assert [row[0] for row in page.rows()] == ["3", "2", "1", "1", "1"]
    assert page.text("#flame-status") == f"all: {sum(numbers):,} n, 100.00%"
    assert page.find_record(str(2**64 - 1))[0] == f"p n={2**64 - 1}"


def test_tables_show_every_kind_of_key_and_say_what_they_do_not_list(tmp_path, show):
    point = {"kind": "struct", "name": "p", "members": [NUMBER, {"kind": "array", "name": "a", "element": NUMBER}]}
    sites = [site("f", "call", point, {"kind": "float", "name": "x", "size": 8})]
    records = [lasting(0, 0, 1500, args={"p": {"n": None, "a": [-2**63]}, "x": x}, stack=stack("f", "main"),
                       notes={"p.n": "optimized out", "p.a": "truncated"}) for x in (1.7e308, 1.7e308, "-inf", "nan")]
    page = show(write(tmp_path / "r", sites, records), "--sort", "p,duration,stack,x", "--top", 1, "--stats", "x",
                "--hist", "x")
    assert page.rows()[0][:6] == ["2", "50.00%", f"{{n=<optimized out>, a=[{-2**63}, ...]}}", "[1.0us, 2.0us)",
                                  "f ← main", "1.7e+308"]
    assert page.text(".table .caveat").startswith("Not listed: 2 more rows of 2 records.")


def test_a_long_key_does_not_squeeze_the_next_column(tmp_path, show):
    sites = [site("p", "hit", {"kind": "string", "name": "a"}, {"kind": "string", "name": "b"})]
    records = [moment(0, 1, args={"a": a, "b": "/usr/lib/libc.so.6"}) for a in ("short", "short", "x" * 3000)]
    page = show(write(tmp_path / "r", sites, records), "--sort", "a,b")
    assert page.find("tbody tr").size["height"] < 2 * ROW


def test_a_programs_strings_stay_text(tmp_path, show):
    markup = "</script><!--<script><b id=made>&amp;"
    text = markup + "\u2028\u202e\0\ufffd"
    original = text[:-1].encode() + b"\xff"
    records = [moment(0, 1, comm=markup, args={"s": text}, bytes={"s": original.hex()}, stack=stack(text)),
               {"type": "note", "ns": 2, "text": text.replace("\0", "\x1b")}]
    recording = write(tmp_path / "r", [site(markup, "hit", {"kind": "string", "name": "s"})], records)
    page = show(recording, "--sort", "s,comm")
    assert page.texts("#made") == [] and page.texts("#specs code") == [markup]
    assert page.text("#notes") == markup + "\\u2028\\u202e\\x1b\ufffd"
    as_in_text = markup + r"\xe2\x80\xa8\xe2\x80\xae\x00\xff"
    assert page.rows()[0][2:] == [as_in_text, markup]
    assert page.find_record("made")[0] == f'{markup} s="{as_in_text}"'
    assert page.click_frame(0.5, 2).startswith(markup + r"\xe2\x80\xa8")
    assert not re.search("[\u2028\u202e\0\x1b]", "".join(page.texts("header, main")))


def test_the_page_can_ask_the_network_for_nothing(tmp_path, browser):
    probectl("script", "--format", "html", "-o", tmp_path / "page.html", write(tmp_path / "r", REQUEST_SITES, []))
    page = Page(browser)
    page.open(tmp_path / "page.html")
    assert page.texts("#totals dd") == ["0", "0"] and page.texts("section:not([hidden])") == []
    assert browser.get_log("browser") == []
    assert browser.execute_async_script("""
        document.addEventListener('securitypolicyviolation', (event) => arguments[0](event.effectiveDirective));
        fetch(location.href).catch(() => {});""") == "connect-src"
    assert "Content Security Policy" in browser.get_log("browser")[0]["message"]


def test_a_million_hits_are_counted_exactly_and_thinned_openly(tmp_path, show):
    def records():
        yield from requests(250_000)
        yield lasting(1, 123_456_750, 123_456_990, args={"n": -1})
        yield lasting(2, 123_456_760, 123_456_980, args={"n": -2})
        yield moment(3, 200_000_500)

    page = show(write(tmp_path / "r", [*REQUEST_SITES, site("rare", "hit")], records()))
    (tmp_path / "r").unlink()
    assert (tmp_path / "page.html").stat().st_size < 10 << 20
    assert [[row[0], row[2], row[-1]] for row in page.rows()] == [
        ["4", "serve", "250.0ms"], ["250,001", "request", "700ns"], ["750,001", "step", "220ns"], ["1", "rare", "-"]]
    page.type("#flame-search", "step")
    assert page.text("#flame-matches") == "matched 75.0ms, 7.50%"
    page.press("#flame-measures", "count")
    assert page.text("#flame-status") == "all: 1,000,007 records, 100.00%"
    assert page.text("#flame-matches") == "matched 750,001 records, 75.00%"

    drawn = re.search(r"searches ([\d,]+) of the 1,000,007 records", page.text("#timeline-caveat"))[1]
    gaps = re.findall(r'"type":"gap".*"count":(\d+)', (tmp_path / "page.html").read_text())
    assert int(drawn.replace(",", "")) + sum(map(int, gaps)) == 1_000_007
    page.type("#timeline-search", "/./")
    assert page.text("#timeline-matches").startswith(f"{drawn} found")
    for query, found in ("rare", "rare"), ("n=-2", "step(n=-2)"), ("n=-1", "request(n=-1)"):
        assert page.find_record(query)[0] == found


def test_the_flame_graph_of_a_node_program_has_its_functions_under_main(tmp_path, show):
    harness.need_programs("node")
    (tmp_path / "app.js").write_text("""
        function inner() { require('os').loadavg(); }
        function outer() { inner(); inner(); }
        for (let i = 0; i < 5; i++) outer();
        console.log(process.pid);""")
    recording = record(tmp_path, "-g", "-e", "uv_loadavg", "node", "--perf-basic-prof",
                       "--interpreted-frames-native-stack", "app.js", engine="ptrace")
    os.unlink(f"/tmp/perf-{int(recording.stdout)}.map")
    for hit in recording.hits():
        assert re.search(r"\binner .*app\.js:2.*\bouter .*app\.js:3.* _start$",
                         " ".join(str(frame["symbol"]) for frame in hit["stack"]))
    page = show(tmp_path / "recording.jsonl")
    page.type("#flame-search", "outer ")
    assert page.text("#flame-matches") == "matched 10 records, 100.00%"
