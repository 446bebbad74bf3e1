import contextlib
import fcntl
import os
import pty
import re
import shlex
import signal
import struct
import subprocess
import termios

import pyte
import pytest
from conftest import TRAINER

ENDLESS = ["--config", "config.yaml", "train.epochs=9999", "data.train.size=4e6", "data.test=null"]
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-np", "2"]


class Terminal:
    """Runs a command on a pseudo-terminal, and keeps the screen that a user would see."""

    def __init__(self, project, command, columns=160, **environment):
        self.screen = pyte.Screen(columns, 200)
        self.stream = pyte.ByteStream(self.screen)
        self.output = b""
        self.reader, writer = pty.openpty()
        fcntl.ioctl(writer, termios.TIOCSWINSZ, struct.pack("4H", 200, columns, 0, 0))
        environment = os.environ | {"TERM": "xterm", "LC_ALL": "C.UTF-8", "NO_COLOR": ""} | environment
        self.process = subprocess.Popen(
            command, cwd=project.folder, env=environment, stdin=subprocess.DEVNULL, stdout=writer, stderr=writer
        )
        os.close(writer)

    def lines(self):
        return [line.rstrip() for line in self.screen.display if line.strip()]

    def read(self, until=lambda: False):
        with contextlib.suppress(OSError):
            while not until():
                chunk = os.read(self.reader, 1 << 16)
                self.output += chunk
                self.stream.feed(chunk)

    def bar(self, pattern="%"):
        """The last line, once it has been drawn several times."""
        self.read(until=lambda: self.output.count(b"%") > 3 and re.search(pattern, self.lines()[-1]))
        assert sum("%" in line for line in self.lines()) == 1, self.lines()
        return self.lines()[-1]

    def end(self, stop=signal.SIGUSR1):
        if stop:
            self.process.send_signal(stop)
        self.read()
        os.close(self.reader)
        return self.process.wait()


@pytest.mark.parametrize("launcher", [[TRAINER], [TRAINER, "--ranks", "2"], [*MPIRUN, TRAINER]])
def test_training_shows_one_bar_that_goes_at_the_end(small, launcher):
    terminal = Terminal(small, [*launcher, *ENDLESS])
    bar = terminal.bar()
    assert terminal.end() == 75
    assert re.fullmatch(r"epoch 1/9999 [█░]{10,} +0%  step \d+/\d+  loss .*  \d+ samples/s  \w+ left.*", bar)
    # mpirun announces the signal by itself, which must not land on the bar.
    assert [line for line in terminal.lines() if "%" in line and "mpirun" in line] == []
    assert "mpirun" in launcher or not any("%" in line for line in terminal.lines())
    assert "step 2/" in (log := (small.folder / "run/train.log").read_text()) and "\x1b" not in log


def test_the_bar_shows_the_latest_validation_score(small):
    terminal = Terminal(small, [TRAINER, *ENDLESS, "eval.every_steps=500", "log.every_steps=1e9"])
    terminal.read(until=lambda: re.search(rb"%[^\n\r]*val accuracy \d", terminal.output))
    assert re.search(rb"%[^\n\r]*val accuracy \d", terminal.output)
    terminal.end()


def test_eighty_columns_hold_every_figure(small):
    # A loss that falls gains digits, and how far it has fallen would depend on the machine's speed.
    steady = ["train.epochs=1", "data.train.size=399996", "optimizer.lr=0"]
    # A wait for data would take the place of lesser figures, so the model is slower than the loader.
    layers = "[{type: flatten}, {type: linear, out_features: 20000}, {type: linear, out_features: 3}]"
    terminal = Terminal(small, [TRAINER, "--config", "config.yaml", *steady, f"model.layers={layers}"], 80)
    bar = terminal.bar("left$")
    terminal.end()
    assert re.fullmatch(r"epoch 1/1 [█░]{10} +\d+%  \d+/99999  loss \S+  lr 0\.0  \d+/s  \w+ left", bar)


@pytest.mark.parametrize("columns", [60, 40, 20, 8])
def test_a_narrow_terminal_gets_what_fits(small, columns):
    terminal = Terminal(small, [TRAINER, *ENDLESS], columns, LC_ALL="C", NO_COLOR="1")
    bar = terminal.bar()
    terminal.end()
    assert len(bar) < columns and bar.isascii()
    assert ("left" in bar) == (columns > 40)
    assert not re.search(rb"\x1b\[\d*m", terminal.output)


def test_quiet_runs_dumb_terminals_and_redirected_logs_get_no_bar(small):
    # Start-up can use the whole second, and then only one update is made.
    command = [TRAINER, *ENDLESS, "train.max_time=1s", "log.every_steps=1", "--overwrite"]
    for words, environment in [
        ([*command, "--quiet"], {}),
        (command, {"TERM": "dumb"}),
        (["sh", "-c", shlex.join([*MPIRUN, *command]) + " 2>&1 | cat"], {}),
        ([*MPIRUN, "sh", "-c", shlex.join(command) + " 2>&1 | cat"], {}),
    ]:
        terminal = Terminal(small, words, **environment)
        terminal.end(stop=None)
        assert b"\x1b" not in terminal.output
        assert (b"samples/s" in terminal.output) == ("--quiet" not in words)


def test_evaluation_and_sweeps_have_bars(small):
    small.run("--config", "config.yaml")
    terminal = Terminal(small, [TRAINER, "eval", "run", "data.val.size=2e7"])
    bar = terminal.bar()
    terminal.end(signal.SIGTERM)
    assert re.fullmatch(r"val [█░]+ +\d+%  \d+/20000000  \d+ samples/s  \w+ left", bar)

    terminal = Terminal(small, [TRAINER, "sweep", *ENDLESS, "output_dir=sweep", "--grid", "seed=1,2"])
    bar = terminal.bar("loss")
    assert terminal.end(signal.SIGINT) == 75
    assert re.fullmatch(r"trials 0/2 ░+ +0%  \[000 epoch 1 step \d+ loss \S+ lr 0.010 \d+/s\]", bar)
