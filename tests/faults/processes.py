"""Starting a command, and doing it harm at the right moment. Only its own processes are ever touched."""

import os
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.workspaces import SCRIPTS

# Only to tell a hang from a slow machine.
PATIENCE = 600


def until(condition, what, pause=0.25):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
    return found


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def kill_all(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    until(lambda: not any(map(is_alive, processes)), "the killed processes to go", pause=0.05)


class Command:
    def __init__(self, folder, arguments, environment, log):
        self._log, self._seen = log, set()
        environment = os.environ | {"PATH": SCRIPTS + os.pathsep + os.environ["PATH"]} | environment
        with log.open("a") as output:
            self.process = psutil.Popen(
                list(map(str, arguments)),
                cwd=folder,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,
                # A test run in the background would pass on its deafness to Ctrl-C.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
            )

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    def family(self):
        """Every process that it was seen to have, and that still lives."""
        with suppress(psutil.NoSuchProcess):
            self._seen |= {psutil.Process(self.process.pid), *self.process.children(recursive=True)}
        return [one for one in self._seen if is_alive(one)]

    def named(self, text):
        found = []
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                found += [process] * (text in " ".join(process.cmdline()))
        return sorted(found, key=lambda process: process.pid)

    def wait_for(self, condition, what, pause=0.25):
        def reached():
            ended = self.process.poll() is not None
            found = condition()
            assert found or not ended, f"it ended before {what}:\n{self.output}"
            return found

        return until(reached, what, pause)

    def interrupt(self):
        """As a terminal does."""
        self.family()
        os.killpg(self.process.pid, signal.SIGINT)

    def kill(self):
        """As a machine that is taken away."""
        family = self.family()
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        kill_all(family)
        self.process.wait()

    def ends(self, succeeds, tracebacks=False):
        started = time.monotonic()
        until(lambda: (self.family(), self.process.poll())[1] is not None, "its end", pause=1)
        print(f"ended after {time.monotonic() - started:.0f} s: {self.output.strip().splitlines()[-1:]}")
        assert (self.process.returncode == 0) == succeeds, self.output
        assert tracebacks or "Traceback" not in self.output, self.output
        return self.output


@contextmanager
def started(folder, *arguments, **environment):
    with tempfile.TemporaryDirectory() as logs:
        command = Command(folder, arguments, environment, Path(logs, "log"))
        try:
            yield command
        finally:
            if command.process.poll() is None or command.family():
                command.kill()
