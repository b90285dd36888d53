"""--interval in a real terminal: a shell in tmux, on a server of this test's own."""
import os
import re
import shlex
import signal

import pytest

import harness
import live

HEADING = re.compile(r"^(\d+\.\d{6}) to ", re.MULTILINE)


class Terminal:
    def __init__(self, folder):
        self.socket = folder / "tmux"

    def tmux(self, *words):
        return harness.run("tmux", "-u", "-S", self.socket, "-f", os.devnull, *words, env={"LC_ALL": "C.UTF-8"}).stdout

    def type(self, line):
        self.tmux("send-keys", "-l", line)
        self.tmux("send-keys", "Enter")

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def history(self):
        return self.tmux("capture-pane", "-p", "-S", "-")

    def state(self, *names):
        return [int(word) for word in self.tmux("display", "-p", " ".join(f"#{{{n}}}" for n in names)).split()]

    def wait_for(self, pattern):
        return live.wait_for(lambda: re.search(pattern, self.screen(), re.MULTILINE), f"{pattern} on the screen")

    def next_table(self):
        """The screen, once it shows a later interval with hits in it."""
        before = HEADING.findall(self.screen())

        def settled():  # tmux may be halfway through a frame
            now = self.screen()
            return "more rows>" in now and HEADING.findall(now) != before and now == self.screen() and now
        return live.wait_for(settled, "the next table")

    def is_given_back(self):
        upper, lower, height, wraps = self.state("scroll_region_upper", "scroll_region_lower", "pane_height",
                                                 "wrap_flag")
        return (upper, lower, wraps) == (0, height - 1, 1)


@pytest.fixture
def terminal(tmp_path):
    harness.need_programs("tmux")
    terminal = Terminal(tmp_path)
    terminal.tmux("new-session", "-d", "-x", "100", "-y", "30", "-c", tmp_path,
                  "env HISTFILE= PS1='ready> ' bash --norc --noprofile")
    yield terminal
    terminal.tmux("kill-server")


@pytest.fixture(scope="module")
def ticker(tmp_path_factory):
    return live.build(tmp_path_factory.mktemp("ticker"), "ticker.c")


def start(terminal, ticker, engine, tail=""):
    """Returns the pid of the program."""
    terminal.wait_for("^ready>")
    words = "record", "--engine", engine, "-e", "work key text", "--sort", "key,text", "--interval", "200ms", ticker
    terminal.type(shlex.join(harness.as_run([harness.probectl_path(), *words])) + tail)
    return int(live.wait_for(lambda: re.search(r"^ticker (\d+)", terminal.history(), re.MULTILINE), "the program")[1])


def assert_one_whole_table(screen):
    """From its heading to the row that sums up the rest, with no row wrapped or left over."""
    assert len(HEADING.findall(screen)) == 1, screen
    _, columns, *rows, _ = screen[HEADING.search(screen).start():].split(" more rows>")[0].splitlines()
    assert columns.split() == ["hits", "percent", "key", "text"], screen
    assert rows and all(re.match(r' +\d+ +\d+\.\d\d%  \d+ +"(wide|\\x1b\[2J)', row) for row in rows), screen
    shares = [float(share) for share in re.findall(r"([\d.]+)%", screen)]
    assert len(shares) == len(rows) + 1 and sum(shares) == pytest.approx(100, abs=0.5), screen
    return len(rows)


def test_the_table_stays_in_place_among_other_output_and_through_resizing(terminal, ticker, engine):
    pid = start(terminal, ticker, engine)
    rows_at_first = assert_one_whole_table(terminal.next_table())
    for burst in 1, 2:
        os.kill(pid, signal.SIGUSR1)
        terminal.wait_for(f"^line {40 * burst - 1}$")
        assert_one_whole_table(terminal.next_table())
    history = terminal.history()
    assert re.findall(r"^line.*", history, re.MULTILINE) == [f"line {number}" for number in range(80)]
    assert len(HEADING.findall(history)) == 1

    for columns, lines in (50, 14), (120, 50):
        terminal.tmux("resize-window", "-x", columns, "-y", lines)
        live.wait_for(lambda: 0 < terminal.state("scroll_region_lower")[0] < lines - 1, "the table to be drawn again")
        terminal.next_table()
        assert (assert_one_whole_table(terminal.next_table()) > rows_at_first) == (lines > 30)

    terminal.tmux("send-keys", "C-c")
    terminal.wait_for(r"^probectl: \d+ hits.*\nready>")
    last = terminal.screen()  # of an interval that may have only just begun
    assert len(HEADING.findall(last)) == 1 and re.search(r" to .*\n +hits.*\n +\d+ .*%", last), last
    assert terminal.is_given_back()


def test_ctrl_z_gives_the_whole_terminal_to_the_shell(terminal, ticker, engine):
    start(terminal, ticker, engine)
    terminal.next_table()
    terminal.tmux("send-keys", "C-z")
    terminal.wait_for("Stopped")
    live.wait_for(terminal.is_given_back, "the terminal")
    assert not HEADING.search(terminal.screen())
    terminal.type("fg")
    terminal.next_table()
    assert_one_whole_table(terminal.next_table())
    terminal.tmux("send-keys", "C-c")
    terminal.wait_for(r"^probectl: \d+ hits")


def test_through_a_pipe_the_tables_follow_each_other(terminal, ticker):
    start(terminal, ticker, harness.ENGINES[0], " | cat")
    live.wait_for(lambda: len(HEADING.findall(terminal.history())) >= 3, "three tables")
    assert terminal.is_given_back() and "more rows" not in terminal.history()
    terminal.tmux("send-keys", "C-c")
    terminal.wait_for("^ready>")
