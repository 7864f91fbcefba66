"""Running the command in this process, through the entry point that turns errors into one line."""

import json
import sys
from typing import NamedTuple

import pytest

from viscoref.cli.main import main


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    @property
    def error(self):
        assert (self.code, self.out) == (1, "")
        (line,) = self.err.splitlines()
        return line

    @property
    def rows(self):
        """The words of each line of a table."""
        return [line.replace("│", " ").split() for line in self.out.splitlines()]


def run_command(capsys, *arguments):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stopped:
        patch.setattr(sys, "argv", ["viscoref", *map(str, arguments)])
        main()
    return Result(stopped.value.code, *capsys.readouterr())
