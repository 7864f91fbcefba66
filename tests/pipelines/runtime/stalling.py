"""Steps for worker processes, in a module that they can import quickly."""

import os
import threading
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import psutil

from viscoref.core.errors import InputError
from viscoref.core.files import write_json


@dataclass
class Stall:
    """The shard "a" never ends, and "b" fails once "a" has begun."""

    record: Path
    dies: bool

    def __call__(self, shard, output):
        if shard == "a":
            family = [psutil.Process(), psutil.Process().parent()]
            ports = [one for process in family for one in process.net_connections() if one.status == "LISTEN"]
            write_json(self.record, {"pid": os.getpid(), "ports": [one.laddr.port for one in ports]})
            threading.Event().wait()
        while not self.record.exists():
            time.sleep(0.05)
        if self.dies:
            os._exit(1)
        raise InputError("b is bad")


@dataclass
class Spell:
    version: str
    refuses: str = ""

    def __call__(self, shard, output):
        if shard == self.refuses:
            raise InputError(f"“{shard}” is\nbad")
        (output / shard).write_text(self.version)
        return Counter({self.version: 1})
