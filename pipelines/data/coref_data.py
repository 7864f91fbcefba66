"""The resolver's dialogs: joined to their objects, and with the evaluation splits kept out of training."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from math import ceil
from pathlib import Path

from viscoref.core.errors import InputError
from viscoref.core.files import seed_from
from viscoref.core.progress import counted
from viscoref.core.resolver_settings import CorefSettings, EndToEndSettings
from viscoref.corpora.boxes import GOLD_BOXES, GoldBoxes
from viscoref.corpora.from_turns import resolver_dialog
from viscoref.corpora.labelled_texts import LabelledText
from viscoref.corpora.records import CorefDialog, Dialog, string_id
from viscoref.corpora.rewrites import RewriteCase
from viscoref.corpora.strings import StoredStrings
from viscoref.corpora.tables import COREF_DIALOGS, shards
from viscoref.corpora.trained_on import TrainedOn
from viscoref.dialogs.turns import visdial_turns
from viscoref.english.analysis import Analysis, Span
from viscoref.models.coref.caption_guess import CaptionGuesser
from viscoref.models.vision.regions import Regions
from viscoref.pipelines.data.own_rewrites import (
    HELD_OUT_SHARE,
    MAX_HELD_OUT,
    own_rewrites,
    rewrite_evaluation,
)
from viscoref.pipelines.data.ranking_splits import ranking_evaluation
from viscoref.pipelines.data.region_store import RegionStore
from viscoref.pipelines.data.training_objects import TrainingObjects

Texts = dict[str, list[LabelledText]]  # by corpus


@dataclass(frozen=True)
class CorefData:
    vispro: list[CorefDialog]
    vd_ref: list[tuple[CorefDialog, list[Span]]]  # each with the phrases that analyse found
    val: list[CorefDialog]
    left_out: Counter[str]  # by reason
    excluded: set[str]  # identities that extra training dialogs must not have: labelled texts, and evaluation
    model_labelled: list[CorefDialog] = field(default_factory=list)
    guesser: CaptionGuesser | None = None
    chats: list[tuple[CorefDialog, list[Span]]] = field(default_factory=list)  # as `vd_ref`
    # The pointer's.
    rewrites: list[RewriteCase] = field(default_factory=list)
    val_rewrites: list[RewriteCase] = field(default_factory=list)
    texts: Texts = field(default_factory=dict)
    val_texts: Texts = field(default_factory=dict)
    learnt_earlier: TrainedOn = field(default_factory=TrainedOn)  # by the start and the caption guesser

    @property
    def without_picture(self) -> list[CorefDialog]:
        return [one for one in (*self.vispro, *(one for one, _ in self.vd_ref)) if one.objects is None]

    @property
    def negatives(self) -> list[str]:
        return caption_phrases(self.vispro)


def caption_phrases(dialogs: Iterable[CorefDialog]) -> list[str]:
    return [
        " ".join(dialog.words[first : last + 1]).lower()
        for dialog in dialogs
        for first, last in dialog.caption_phrases or []
    ]


def sample_outside(
    excluded: set[str], dialogs: Iterable[Dialog], at_most: int, seed: int
) -> list[CorefDialog]:
    """A seeded sample, in the resolver's form, of the dialogs that have none of these identities."""
    usable = (one for one in dialogs if not one.identities & excluded)
    chosen = heapq.nsmallest(at_most, usable, key=lambda one: seed_from(seed, one.picture, one.turns))
    return [resolver_dialog(visdial_turns(one.caption, one.turns), one.picture) for one in chosen]


def with_objects(dialogs: Iterable[CorefDialog], store: RegionStore) -> list[CorefDialog]:
    """Add the detector's labels to dialogs that have none. VisPro's published scores use the file's own."""
    return [
        one if one.objects is not None else replace(one, objects=store.labels(one.picture)) for one in dialogs
    ]


def with_picture_vectors(
    dialogs: Iterable[CorefDialog], regions_of: Callable[[str], Regions | None]
) -> list[CorefDialog]:
    return [
        replace(one, picture_vector=found.picture_vector) if (found := regions_of(one.picture)) else one
        for one in dialogs
    ]


def evaluation_dialogs(ingested: Path, split: str, store: RegionStore) -> list[CorefDialog]:
    dialogs = with_objects(COREF_DIALOGS.read_folder(ingested / "coref" / split), store)
    if not dialogs and not shards(ingested / "rewrites" / split):
        raise InputError(_lacking(split))
    return dialogs


def box_dialogs(
    ingested: Path, store: RegionStore, settings: CorefSettings, trained_on: TrainedOn
) -> list[tuple[CorefDialog, GoldBoxes]]:
    """The VD-Ref dialogs on which boxes are scored. They have a picture, and are kept out of training."""
    gold = {one.key: one for one in GOLD_BOXES.read_folder(ingested / "boxes") if one.picture in store}
    train = COREF_DIALOGS.read_folder(ingested / "coref" / "train")
    dialogs = (one for one in train if one.key in gold and one not in trained_on)
    chosen = (
        heapq.nsmallest(settings.box_dialogs, dialogs, key=lambda one: seed_from(one.key)) if gold else []
    )
    return [(one, gold[one.key]) for one in chosen]


def load_coref_data(
    ingested: Path, analysed: Path, store: RegionStore, settings: CorefSettings, start: Path | None = None
) -> CorefData:
    """`start` is the folder of the model that training begins with."""
    earlier = TrainedOn.saved(start)
    val = with_objects(COREF_DIALOGS.read_folder(ingested / "coref" / "val"), store)
    test = COREF_DIALOGS.read_folder(ingested / "coref" / "test")
    evaluation = {name for dialog in (*val, *test) for name in dialog.identities}
    evaluation |= rewrite_evaluation(ingested)
    if settings.keep_out_visdial:
        evaluation |= ranking_evaluation(ingested / "dialogs")
    boxed = box_dialogs(ingested, store, settings, earlier)
    evaluation |= {name for dialog, _ in boxed for name in dialog.identities}
    train = TrainingObjects(ingested, store).added_to(COREF_DIALOGS.read_folder(ingested / "coref" / "train"))
    if isinstance(settings, EndToEndSettings) and settings.picture_vector:
        train, val = with_picture_vectors(train, store.get), with_picture_vectors(val, store.get)
    seen: set[str] = set()
    kept, left_out = [], Counter(in_evaluation=0)
    # VisPro first, because its labels are the fuller ones.
    for dialog in sorted(train, key=lambda dialog: dialog.source != "vispro"):
        if dialog.source == "vd-ref" and not settings.vd_ref_share:
            continue
        if dialog.identities & evaluation:
            left_out["in_evaluation"] += 1
        elif dialog.identities <= seen or (dialog.source == "vd-ref" and dialog.identities & seen):
            left_out["repeated"] += 1
        else:
            kept.append(dialog)
            seen |= dialog.identities

    vispro, vd_ref, chats = (
        [one for one in kept if one.source == source] for source in ("vispro", "vd-ref", "chat")
    )
    rewrites, val_rewrites = own_rewrites(ingested, evaluation, settings, are_alone=not (vispro or chats))
    # Only the pointer can do with rewrites to choose its checkpoint.
    needs_val = not val_rewrites or getattr(settings, "pointer_share", 0) < 1
    if not val and (needs_val or len(chats) > 1):
        val, chats = _hold_out(chats, earlier)
    elif known := sum(one in earlier for one in val):
        left_out["val_trained_on"], val = known, earlier.others(val)
    if not val and needs_val:
        raise InputError(
            "the model that start_from names has trained on every dialog that could choose the checkpoint; "
            "add others as val.jsonl, or set train_coref.start_from to null"
        )
    if (vispro or vd_ref) and not settings.chat_share:
        chats = []
    if not (vispro or chats or rewrites):
        raise InputError(
            "the resolver has no dialog to train on that isn't in val or test; "
            "add train.vispro.1.1.jsonlines or your own chats as train.jsonl, or set run.coref to []"
        )
    evaluation |= {name for case in val_rewrites for name in case.identities}
    excluded = evaluation | {name for name in seen if name.startswith("text:")}
    data = CorefData(
        vispro,
        _parsed(vd_ref, analysed),
        val,
        left_out,
        excluded,
        chats=_parsed(chats, analysed),
        rewrites=rewrites,
        val_rewrites=val_rewrites,
        learnt_earlier=earlier,
    )
    if settings.without_picture == "refuse" and (missing := data.without_picture):
        raise InputError(
            f"there is neither a picture nor object labels for {counted(len(missing), 'training dialog')}, "
            f"such as {missing[0].key}; add the pictures, or set train_coref.without_picture to text"
        )
    return data


def _hold_out(chats: list[CorefDialog], earlier: TrainedOn) -> tuple[list[CorefDialog], list[CorefDialog]]:
    """Split the chats into those that choose the checkpoint and the others, whatever the seed."""
    if len(chats) < 2:
        raise InputError(_lacking("val"))
    count = min(ceil(len(chats) * HELD_OUT_SHARE), MAX_HELD_OUT)
    count = min(count, len(earlier.others(chats)))
    order = sorted(chats, key=lambda one: (one in earlier, seed_from(one.picture)))
    # Two training files may use one key, and scores tell dialogs apart by it.
    return [replace(one, key=one.picture) for one in order[:count]], order[count:]


def _lacking(split: str) -> str:
    return (
        f"the resolver needs {split}.vispro.1.1.jsonlines, or your own chats as {split}.jsonl; "
        "add one, or set run.coref to []"
    )


def _parsed(dialogs: list[CorefDialog], analysed: Path) -> list[tuple[CorefDialog, list[Span]]]:
    strings = StoredStrings(analysed) if dialogs else None
    return [(one, _parsed_phrases(one, strings)) for one in dialogs if strings]


def _parsed_phrases(dialog: CorefDialog, strings: StoredStrings) -> list[Span]:
    found = strings.lookup([string_id(" ".join(sentence)) for sentence in dialog.sentences])
    return phrases_in_words(dialog, [analysis for _, analysis in found])


def phrases_in_words(dialog: CorefDialog, analyses: Iterable[Analysis]) -> list[Span]:
    """Map the analyser's phrases, which are over its own tokens, to spans over the dialog's words."""
    phrases, start = [], 0
    for sentence, analysis in zip(dialog.sentences, analyses, strict=True):
        word_at = [start + index for index, word in enumerate(sentence) for _ in f"{word} "]
        phrases += [
            (word_at[analysis.tokens[first][0]], word_at[analysis.tokens[last][1] - 1])
            for first, last in analysis.phrases
        ]
        start += len(sentence)
    return phrases
