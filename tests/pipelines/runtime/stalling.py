"""A step for worker processes, in a module that they can import quickly."""

import os
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from viscoref.core.errors import InputError
from viscoref.core.files import write_json
from viscoref.pipelines.runtime.beam import Step


@dataclass
class Stall(Step):
    """The shard "a" never ends, and "b" fails once "a" has begun."""

    record: Path
    dies: bool

    def process(self, shard, output):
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
