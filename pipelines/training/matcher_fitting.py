"""Fitting the ranker's word matcher on the options stage's training dialogs."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from string import digits, punctuation
from typing import Self

import torch
from torch import Tensor

from viscoref.core.model_info import DialogInfo
from viscoref.core.progress import progress, say, warn
from viscoref.core.ranker_settings import TransformerSettings
from viscoref.core.rehearsing import timed
from viscoref.corpora.coco import CLASSES_BY_NOUN
from viscoref.corpora.records import Dialog
from viscoref.corpora.strings import Strings
from viscoref.corpora.tables import DIALOGS
from viscoref.english.lexicon import LexiconAnalyser, words_by_frequency
from viscoref.models.dialog.matcher import WordMatcher
from viscoref.models.dialog.matcher_inputs import (
    FIRST_WORD,
    Pictures,
    Rounds,
    TextTable,
    numbered,
    stack_pictures,
    stack_rounds,
    words_of,
)
from viscoref.models.dialog.matcher_learning import fit_picture, fit_text
from viscoref.models.dialog.packing import Picture
from viscoref.models.precision import best_device
from viscoref.models.vision.picture_encoder import word_vectors
from viscoref.models.vision.regions import RegionLookup
from viscoref.pipelines.data.region_store import RegionStore

# All are in memory at once, with 57 KB for each picture.
_MAX_DIALOGS = 20_000
_MAX_WORDS, _MIN_USES = 6000, 3
# Each takes the picture encoder a tenth of a second on a CPU.
_MAX_PICTURED_WORDS = 1500
_PICTURED_TAGS = ("NN", "JJ", "CD", "VBG", "VBN", "RB")
CALIBRATION_PICTURES = 1000
# With fewer, the spread of a word's match over the pictures can't be estimated.
_MIN_PICTURES = 20


@dataclass(frozen=True)
class MatcherData:
    """Training rounds, each with its true answer as the first option."""

    texts: list[list[str]]  # the words of each row that `rounds` names
    rounds: Rounds
    picture_rows: Tensor  # [rounds]: each one's row of `pictures`, or -1
    pictures: Pictures | None

    @classmethod
    def of(cls, dialogs: Iterable[Dialog], strings: Strings, regions: RegionLookup) -> Self:
        table, rounds, rows, names = TextTable(), [], [], dict[str, int]()
        for dialog in dialogs:
            own = table.rounds(dialog, _true_answer_first(dialog))
            rounds += own
            rows += [names.setdefault(dialog.picture, len(names)) if dialog.picture in regions else -1] * len(
                own
            )
        pictures = stack_pictures(map(Picture.of, filter(None, map(regions.get, names)))) if names else None
        return cls(table.texts(strings), stack_rounds(rounds), torch.tensor(rows), pictures)

    def common_words(self) -> list[str]:
        said = torch.cat([self.rounds.questions, self.rounds.options[:, 0], self.rounds.captions.unique()])
        return _commonest(word for row in said.tolist() for word in self.texts[row])


def _commonest(words: Iterable[str]) -> list[str]:
    return [word for word, count in Counter(words).most_common(_MAX_WORDS) if count >= _MIN_USES]


def fit_matcher(
    info: DialogInfo[TransformerSettings],
    train: Path,
    strings: Strings,
    store: RegionStore,
    is_published: Callable[[Dialog], bool],
) -> WordMatcher:
    settings, encoder = info.settings, info.detect.picture_encoder

    def dialogs() -> Iterator[Dialog]:
        return islice(_pictured_first(train, store), _MAX_DIALOGS)

    data = MatcherData.of(dialogs(), strings, store if encoder else {})
    if data.pictures and (count := len(data.pictures.embeddings)) < _MIN_PICTURES:
        warn(
            f"the word matcher reads no pictures: it needs {_MIN_PICTURES} to train on, and there are {count}"
        )
        data = replace(data, pictures=None)
    torch.manual_seed(settings.seed)
    has_own = not all(map(is_published, dialogs()))
    words = shareable_words(filter(is_published, dialogs())) if has_own else data.common_words()
    matcher = WordMatcher(words, data.pictures.embeddings.shape[-1] if data.pictures else None)
    with timed("matcher", _MAX_DIALOGS / len(data.rounds.captions.unique())):
        fit_text_part(matcher, data, settings.matcher_epochs)
    if encoder and data.pictures and matcher.picture:
        vectors = visible_word_vectors(encoder, matcher.words, data.pictures.embeddings.shape[-1])
        matcher.picture.calibrate(vectors, data.pictures.embeddings[:CALIBRATION_PICTURES])
        with timed("matcher's pictures", _MAX_DIALOGS / len(data.pictures.embeddings)):
            fit_picture_part(matcher, data, settings.matcher_picture_epochs)
    return matcher


def shareable_words(published: Iterable[Dialog]) -> list[str]:
    """The words travel with the model, so common English ones stand in for those of the user's dialogs."""
    used = _commonest(
        word for one in published for text in (one.caption, *one.turns) for word in words_of(text)
    )
    general = [*CLASSES_BY_NOUN, *digits, *punctuation, *words_by_frequency()]
    return list(dict.fromkeys([*used, *general]))[:_MAX_WORDS]


def fit_text_part(matcher: WordMatcher, data: MatcherData, epochs: int) -> None:
    losses = fit_text(matcher.text, numbered(data.texts, matcher.numbers), data.rounds, epochs)
    _show("matcher's epochs", epochs, losses)


def fit_picture_part(matcher: WordMatcher, data: MatcherData, epochs: int) -> None:
    assert matcher.picture and data.pictures
    texts, pictured = numbered(data.texts, matcher.numbers), data.picture_rows >= 0
    rounds, rows = data.rounds.take(pictured), data.picture_rows[pictured]
    losses = fit_picture(matcher.picture, matcher.text, texts, rounds, data.pictures, rows, epochs)
    _show("matcher's epochs with pictures", epochs, losses)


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


def visible_word_vectors(encoder: str, words: Sequence[str], width: int) -> Tensor:
    """The picture encoder's vectors of the commonest words that could be seen, and zeros for the others."""
    tags = [analysis.tags[0] for analysis in LexiconAnalyser().analyse(words)]
    rows = [row for row, tag in enumerate(tags) if tag.startswith(_PICTURED_TAGS) or tag == "VB"]
    rows, vectors = rows[:_MAX_PICTURED_WORDS], torch.zeros(FIRST_WORD + len(words), width)
    say(f"{encoder} reads {len(rows):,} words")
    if rows:
        with timed("matcher", _MAX_PICTURED_WORDS / len(rows)):
            vectors[FIRST_WORD:][rows] = word_vectors(encoder, [words[row] for row in rows], best_device())
    return vectors


def _show(label: str, epochs: int, losses: Iterator[float]) -> None:
    with progress(label, epochs) as update:
        for done, loss in enumerate(losses, 1):
            update(done, f"loss {loss:.3f}")
