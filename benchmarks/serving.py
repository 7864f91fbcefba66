"""What `viscoref serve` gives one caller and twenty, and how long a short dialog waits beside a long one.

Short dialogs are the package's own chats, each sent once a round. The long one is those chats in a row, up to
the size limit. The callers run on the same cores as the server, each with a connection of its own.
"""

import argparse
import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import accumulate, cycle

from speed import chat_sets, seconds, server

from viscoref.core.resources import usable_threads
from viscoref.dialogs.dialog import MAX_CHARACTERS
from viscoref.dialogs.turns import MAX_TURNS

CALLERS = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="ready")
    parser.add_argument("--chats", type=int, default=300, help="short ones, for one caller and for twenty")
    arguments = parser.parse_args()

    chats = chat_sets(arguments.chats)["short"]
    turns = ([turn for chat in chats for turn in chat] * MAX_TURNS)[:MAX_TURNS]
    sizes = [
        one for one in accumulate(len(turn.partition(": ")[2]) for turn in turns) if one <= MAX_CHARACTERS
    ]
    with server(arguments.model) as post, ThreadPoolExecutor(CALLERS) as callers:
        list(callers.map(post, chats[-CALLERS:]))  # to warm up
        one = len(chats) / seconds(*(partial(post, chat) for chat in chats))
        many = len(chats) / seconds(lambda: list(callers.map(post, chats)))
        long, waits = callers.submit(seconds, partial(post, turns[: len(sizes)])), []
        for chat in cycle(chats):
            waits.append(seconds(partial(post, chat)))
            if long.done():
                break
            time.sleep(0.1)
    figures = {
        "threads": usable_threads(),
        "dialogs_a_second": {"one_caller": round(one, 1), f"{CALLERS}_callers": round(many, 1)},
        "ratio": round(many / one, 2),
        "long": {"characters": sizes[-1], "seconds": round(long.result(), 1)},
        "short_beside_it_seconds": {
            "median": round(statistics.median(waits), 3),
            "most": round(max(waits), 3),
        },
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
