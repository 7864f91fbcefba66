"""How fast one encoder scores real val dialogs with 37 regions, in several forms.

default     as the cpu profile ranks: the word matcher reads every option, and one pass its shortlist
shared      one pass a dialog over all the options, with no matcher
separators  the same with a [SEP] after each option, as in the demo profile
cross       one pass an option, with no padding
paper       one pass an option, with the text padded to 255 positions as in the authors' code

All compute at the precision that the product uses on this device, so each ratio is at equal precision.

The two slow forms score the first `--options` of every round, and their times are scaled to all 100. Speed
hardly depends on weights or pixels, so the heads and the matcher are untrained and the regions random.
Tagging and tokenising, which the forms share and do once for each distinct string, are timed apart.
"""

import argparse
import json
import sys
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from inputs import val_file
from profiles import profile_settings
from torch.nn import functional

from viscoref import ViscorefError
from viscoref.core.model_info import DialogInfo
from viscoref.corpora.coco import CLASS_SLOTS
from viscoref.corpora.records import OPTION_COUNT, Dialog
from viscoref.corpora.strings import FreshStrings
from viscoref.english.lexicon import LexiconAnalyser
from viscoref.models.base import to_device
from viscoref.models.dialog.matcher import WordMatcher
from viscoref.models.dialog.matcher_inputs import words_of
from viscoref.models.dialog.packing import Picture, pack_per_option
from viscoref.models.dialog.ranking import score_options
from viscoref.models.dialog.transformer import DialogTransformer
from viscoref.models.dialog.utterances import SubwordCache, Window
from viscoref.models.encoders.blocks import Block, Layout
from viscoref.models.precision import best_device, mixed_precision
from viscoref.models.vision.regions import REGION_COUNT

PAPER_POSITIONS = 255 + 1 + REGION_COUNT
FEATURE_WIDTH, EMBEDDING_WIDTH = 2048, 768
MATCHER_WORDS = 6000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="a folder that holds VisDial's val file")
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--dialogs", type=int, default=6)
    parser.add_argument("--options", type=int, default=OPTION_COUNT if torch.cuda.is_available() else 20)
    arguments = parser.parse_args()

    file = val_file(arguments.data)
    *dialogs, warm_up = file.evaluation_dialogs()
    dialogs = dialogs[:: max(len(dialogs) // arguments.dialogs, 1)][: arguments.dialogs]
    shared, cross = build(arguments.encoder), build(arguments.encoder, attention="cross")
    cache = shared.subword_cache(FreshStrings(file.used_strings(), LexiconAnalyser()))
    default = build(arguments.encoder)
    default.matcher = untrained_matcher(file.used_strings().values())
    forms = {
        "default": (partial(score_options, default), OPTION_COUNT),
        "shared": (partial(score_options, shared), OPTION_COUNT),
        "separators": (partial(score_options, build(arguments.encoder, option_separator=True)), OPTION_COUNT),
        "cross": (partial(score_options, cross), arguments.options),
        "paper": (partial(score_padded, cross), arguments.options),
    }
    picture, seconds = random_picture(), Counter[str]()
    for score, count in forms.values():  # warms each up
        score(cache, warm_up, picture, {0: (warm_up.rounds[0].options or [])[:count]})
    for dialog in dialogs:
        every = {number: one.options for number, one in enumerate(dialog.rounds) if one.options}
        started = time.perf_counter()
        cache.windows(dialog, every, shared.info.settings.max_positions)
        seconds["tokenising"] += time.perf_counter() - started
        scores = {}
        for name, (score, count) in forms.items():
            options = {number: ids[:count] for number, ids in every.items()}
            started = time.perf_counter()
            scores[name] = list(score(cache, dialog, picture, options).values())
            seconds[name] += (time.perf_counter() - started) * OPTION_COUNT / count
        if not np.allclose(
            scores["paper"], scores["cross"], atol=0.02 if cross.device.type == "cuda" else 1e-4
        ):
            sys.exit("error: padding changed the scores, so the two slow forms are not the same work")
    figures = {
        "encoder": arguments.encoder,
        "device": shared.device.type,
        "precision": precision(shared.device),
        "threads": torch.get_num_threads(),
        "dialogs": len(dialogs),
        "seconds_per_dialog": {name: total / len(dialogs) for name, total in seconds.items()},
        "speedup_vs_paper": seconds["paper"] / seconds["default"],
        "speedup_vs_cross": seconds["cross"] / seconds["default"],
        "each_forms_speedup_vs_paper": {name: seconds["paper"] / seconds[name] for name in forms},
    }
    print(json.dumps(figures))


def precision(device: torch.device) -> str:
    with mixed_precision(device):
        return "bfloat16" if torch.is_autocast_enabled(device.type) else "float32"


def build(encoder: str, **changes: object) -> DialogTransformer:
    settings = profile_settings("cpu")
    info = DialogInfo(
        synthetic=False,
        detect=settings.detect,
        analyse=settings.analyse,
        settings=settings.train_dialog.model_copy(update={"encoder": encoder, **changes}),
        feature_width=FEATURE_WIDTH,
    )
    return DialogTransformer.untrained(info).eval().to(best_device())


def untrained_matcher(texts: Iterable[str]) -> WordMatcher:
    uses = Counter(word for text in texts for word in words_of(text))
    torch.manual_seed(0)
    return WordMatcher([word for word, _ in uses.most_common(MATCHER_WORDS)], EMBEDDING_WIDTH)


def random_picture() -> Picture:
    rng = np.random.default_rng(0)
    return Picture(
        rng.random((REGION_COUNT, FEATURE_WIDTH)).astype(np.float16),
        np.sort(rng.random((REGION_COUNT, 4), np.float32)),
        np.zeros((REGION_COUNT, CLASS_SLOTS), np.float16),
        rng.random((1 + REGION_COUNT, EMBEDDING_WIDTH)).astype(np.float16),
    )


@torch.inference_mode()
def score_padded(
    model: DialogTransformer,
    cache: SubwordCache,
    dialog: Dialog,
    picture: Picture,
    options: Mapping[int, Sequence[int]],
) -> dict[int, list[float]]:
    """A round at a time, and without the vocabulary logits."""
    scores = []
    for window in cache.windows(dialog, options, model.info.settings.max_positions):
        for one_round in window.options:
            packed = to_device(
                pack_per_option([(Window(window.utterances, [one_round]), picture)]), model.device
            )
            [block] = packed.blocks
            padding = (0, max(PAPER_POSITIONS - block.keys.shape[1], 0))
            padded = functional.pad(block.keys, padding)
            every = torch.arange(padded.numel(), device=model.device)
            rows = Block(every.view_as(padded), every.view_as(padded), functional.pad(block.allowed, padding))
            layout = Layout([rows], every, packed.layout.positions[padded.flatten()])
            with mixed_precision(model.device):
                hidden = model.adapter.encode(model.embed(packed)[padded.flatten()], layout)
                hidden = hidden.unflatten(0, padded.shape)
                scores.append(model.answer_head(hidden[:, 0])[:, 0].tolist())
    return dict(zip(sorted(options), scores, strict=True))


if __name__ == "__main__":
    try:
        main()
    except ViscorefError as error:
        sys.exit(f"error: {error}")
