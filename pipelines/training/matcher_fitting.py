"""Fitting the ranker's word matcher on the options stage's training dialogs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import torch

from viscoref._core.formats.model_info import DialogInfo
from viscoref._core.formats.records import Dialog
from viscoref._core.formats.strings import Strings
from viscoref._core.formats.tables import DIALOGS
from viscoref._core.progress import progress, say
from viscoref._core.text.lexicon import LexiconAnalyser
from viscoref.models.dialog.matcher import WordMatcher
from viscoref.models.dialog.matcher_inputs import (
    FIRST_WORD,
    TextTable,
    numbered,
    stack_pictures,
    stack_rounds,
)
from viscoref.models.dialog.matcher_learning import fit_picture, fit_text
from viscoref.models.dialog.packing import Picture
from viscoref.models.precision import best_device
from viscoref.models.vision.picture_encoder import word_vectors
from viscoref.pipelines.data.region_store import RegionStore

# All are in memory at once, with 57 KB for each picture.
_MAX_DIALOGS = 20_000
_MAX_WORDS, _MIN_USES = 6000, 3
# Each takes the picture encoder a tenth of a second on a CPU.
_MAX_PICTURED_WORDS = 1500
_PICTURED_TAGS = ("NN", "JJ", "CD", "VBG", "VBN", "RB")
_CALIBRATION_PICTURES = 1000


def fit_matcher(info: DialogInfo, train: Path, strings: Strings, store: RegionStore) -> WordMatcher:
    settings, table, each_round = info.settings, TextTable(), []
    pictures, pictured, picture_rows = dict[str, int](), [], []
    for dialog in islice(_pictured_first(train, store), _MAX_DIALOGS):
        for one in table.rounds(dialog, _true_answer_first(dialog)):
            if info.detect.picture_encoder and dialog.picture in store:
                pictured.append(len(each_round))
                picture_rows.append(pictures.setdefault(dialog.picture, len(pictures)))
            each_round.append(one)
    rounds, texts = stack_rounds(each_round), table.texts(strings)
    said = torch.cat([rounds.questions, rounds.options[:, 0], rounds.captions.unique()])
    uses = Counter(word for row in said.tolist() for word in texts[row])
    words = [word for word, count in uses.most_common(_MAX_WORDS) if count >= _MIN_USES]
    seen = stack_pictures(map(Picture.of, filter(None, map(store.get, pictures)))) if pictures else None

    torch.manual_seed(settings.seed)
    matcher = WordMatcher(words, seen.views.shape[-1] if seen else None)
    table_of_words = numbered(texts, matcher.numbers)
    _show(
        "matcher's epochs",
        settings.matcher_epochs,
        fit_text(matcher.text, table_of_words, rounds, settings.matcher_epochs),
    )
    if matcher.picture and seen and info.detect.picture_encoder:
        vectors = _word_vectors(info.detect.picture_encoder, words, seen.views.shape[-1])
        matcher.picture.calibrate(vectors, seen.views[:_CALIBRATION_PICTURES])
        epochs, some = settings.matcher_picture_epochs, rounds.take(torch.tensor(pictured))
        losses = fit_picture(
            matcher.picture, matcher.text, table_of_words, some, seen, torch.tensor(picture_rows), epochs
        )
        _show("matcher's epochs with pictures", epochs, losses)
    return matcher


def _pictured_first(train: Path, store: RegionStore) -> Iterator[Dialog]:
    return chain(
        (one for one in DIALOGS.read_folder(train) if one.picture in store),
        (one for one in DIALOGS.read_folder(train) if one.picture not in store),
    )


def _true_answer_first(dialog: Dialog) -> dict[int, list[int]]:
    return {
        number: [
            one.options[one.true_option],
            *one.options[: one.true_option],
            *one.options[one.true_option + 1 :],
        ]
        for number, one in enumerate(dialog.rounds)
        if one.options is not None and one.true_option is not None
    }


def _word_vectors(encoder: str, words: Sequence[str], width: int) -> torch.Tensor:
    """The picture encoder's vectors of the commonest words that could be seen, and zeros for the others."""
    tags = [analysis.tags[0] for analysis in LexiconAnalyser().analyse(words)]
    rows = [row for row, tag in enumerate(tags) if tag.startswith(_PICTURED_TAGS) or tag == "VB"]
    rows, vectors = rows[:_MAX_PICTURED_WORDS], torch.zeros(FIRST_WORD + len(words), width)
    say(f"{encoder} reads {len(rows):,} words")
    if rows:
        vectors[FIRST_WORD:][rows] = word_vectors(encoder, [words[row] for row in rows], best_device())
    return vectors


def _show(label: str, epochs: int, losses: Iterator[float]) -> None:
    with progress(label, epochs) as update:
        for done, loss in enumerate(losses, 1):
            update(done, f"loss {loss:.3f}")
