"""Words a second of the ready resolvers, in each way of using them, and of F-coref's network beside them.

All get the same chats and threads. Short chats are the package's own, and a long one is ten of them in a row.
`call` and `server` take one chat at a time, and `all` takes them together, each with the model loaded. `log`
includes starting the command, and `command_seconds` is the whole of `viscoref resolve` on one chat.
speed_peer.py says how to make the environment for --peer-python.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import requests

import viscoref
from viscoref.core.resources import usable_threads
from viscoref.corpora.open_corpora import read_corpus

CHATS_IN_A_LONG_ONE = 10
LOG_REPEATS = 3
COMMAND = [sys.executable, "-m", "viscoref"]
Chat = list[str]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peer-python", type=Path, help="the Python of an environment that has fastcoref")
    parser.add_argument("--models", nargs="+", default=["ready", "ready-small"])
    parser.add_argument(
        "--chats", type=int, default=100, help="short ones; as much text again is in long ones"
    )
    parser.add_argument("--threads", type=int, default=usable_threads())
    arguments = parser.parse_args()
    os.environ |= {"OMP_NUM_THREADS": str(arguments.threads), "CUDA_VISIBLE_DEVICES": ""}

    sets = chat_sets(arguments.chats)
    figures: dict[str, Any] = {"threads": arguments.threads}
    figures["words"] = {size: words_in(chats) for size, chats in sets.items()}
    with tempfile.TemporaryDirectory() as scratch:
        for model in arguments.models:
            figures[model] = measure(model, sets, Path(scratch))
    if arguments.peer_python:
        figures["f-coref"] = peer = measure_peer(arguments.peer_python, sets)
        figures["times_f-coref"] = {
            model: {
                size: {way: round(figures[model][size][way] / speed, 2) for way, speed in ways.items()}
                for size, ways in peer.items()
            }
            for model in arguments.models
        }
    print(json.dumps(figures))


def chat_sets(count: int) -> dict[str, list[Chat]]:
    texts, _ = read_corpus("chats", Path(viscoref.__file__).with_name("chats"))
    chats = [
        [f"{'User' if turn.role == 'question' else 'Assistant'}: {turn.text}" for turn in one.turns]
        for one in random.Random(0).sample(texts, 2 * count)
    ]
    long = [
        [turn for chat in chats[first : first + CHATS_IN_A_LONG_ONE] for turn in chat]
        for first in range(count, 2 * count, CHATS_IN_A_LONG_ONE)
    ]
    return {"short": chats[:count], "long": long}


def words_in(chats: list[Chat]) -> int:
    return sum(len(turn.split()) for chat in chats for turn in chat)


def measure(model: str, sets: dict[str, list[Chat]], scratch: Path) -> dict[str, Any]:
    from viscoref.english.tagged import tagged

    resolver, figures = viscoref.Resolver(model), {}
    resolver.resolve_all(map(viscoref.Dialog, sets["short"]))  # to warm up
    with server(model) as post:
        post(sets["short"][0])
        for size, chats in sets.items():
            dialogs = [viscoref.Dialog(chat) for chat in chats]
            log, one = scratch / "log.jsonl", scratch / "one.json"
            log.write_text("".join(json.dumps({"turns": chat}) + "\n" for chat in chats) * LOG_REPEATS)
            one.write_text(json.dumps({"turns": chats[0]}))
            times = {}
            for way, calls in {
                "call": [partial(resolver.resolve, dialog) for dialog in dialogs],
                "all": [partial(resolver.resolve_all, dialogs)],
                "server": [partial(post, chat) for chat in chats],
            }.items():
                tagged.cache_clear()  # real chats are each seen once
                times[way] = seconds(*calls)
            out = ["--out", scratch / "out.jsonl", "--overwrite"]
            times["log"] = seconds(partial(resolve_command, model, log, *out)) / LOG_REPEATS
            figures[size] = {way: round(words_in(chats) / taken) for way, taken in times.items()}
            figures[size]["command_seconds"] = round(seconds(partial(resolve_command, model, one)), 2)
    return figures


def measure_peer(python: Path, sets: dict[str, list[Chat]]) -> dict[str, dict[str, int]]:
    texts = {size: ["\n".join(chat) for chat in chats] for size, chats in sets.items()}
    command = [python, Path(__file__).with_name("speed_peer.py")]
    done = subprocess.run(command, input=json.dumps(texts), stdout=subprocess.PIPE, text=True, check=True)
    return {
        size: {way: round(words_in(sets[size]) / taken) for way, taken in times.items()}
        for size, times in json.loads(done.stdout.splitlines()[-1]).items()
    }


def resolve_command(model: str, *arguments: str | Path) -> None:
    subprocess.run([*COMMAND, "resolve", *arguments, "--model", model], stdout=subprocess.DEVNULL, check=True)


@contextmanager
def server(model: str) -> Iterator[Callable[[Chat], None]]:
    command = [*COMMAND, "serve", "--port", "0", "--model", model]
    own = threading.local()

    def post(chat: Chat) -> None:
        """Each thread keeps a connection."""
        if not hasattr(own, "client"):
            own.client = requests.Session()
            own.client.trust_env = False  # no proxy
        own.client.post(address, json={"turns": chat}).raise_for_status()

    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            address = process.stdout.readline().split()[1]
            yield post
        finally:
            process.terminate()


def seconds(*calls: Callable[[], object]) -> float:
    start = time.perf_counter()
    for call in calls:
        call()
    return time.perf_counter() - start


if __name__ == "__main__":
    main()
