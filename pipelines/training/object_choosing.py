"""Fitting the part of a resolver that chooses a pronoun's object. It takes seconds, and no text model."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from viscoref.core.files import seed_from
from viscoref.core.progress import warn
from viscoref.core.resolver_settings import TrainedResolverSettings
from viscoref.corpora.coco import CLASS_SLOTS
from viscoref.corpora.detokenising import from_clusters, from_pronoun_labels
from viscoref.corpora.labelled_texts import LabelledText
from viscoref.corpora.records import Dialog
from viscoref.models.coref.calibration import Calibration, Decision
from viscoref.models.coref.object_choice import UNDETECTED, Batch, Candidate, ObjectChooser, candidates_in
from viscoref.pipelines.data.coref_data import CorefData
from viscoref.pipelines.data.object_questions import Example, labelled_examples, visdial_examples
from viscoref.pipelines.data.published import published_dialogs
from viscoref.pipelines.data.region_store import RegionStore
from viscoref.pipelines.data.training_objects import TrainingObjects

_GUESS_LOSS_WEIGHT = 0.3
_KNOWN_CUES = 3000
_HELD_OUT = 5  # one picture in so many calibrates the confidence
_EPOCHS = 10
_BATCH_SIZE = 256
_LEARNING_RATE = 1e-2
_WEIGHT_DECAY = 0.15
_CUE_DROPOUT = 0.1

Candidates = Callable[[str], Sequence[Candidate]]  # by picture


def object_chooser(
    ingested: Path, store: RegionStore, data: CorefData, settings: TrainedResolverSettings
) -> ObjectChooser | None:
    """Dialogs whose picture was detected come first, because only they teach what size and place mean."""
    if not settings.object_choice_dialogs:
        return None
    # Its words travel with the model, so they are never a user's own.
    dialogs = heapq.nsmallest(
        settings.object_choice_dialogs,
        (one for one in published_dialogs(ingested) if not one.identities & data.excluded),
        key=lambda one: (one.picture not in store, seed_from(settings.seed, one.picture)),
    )
    if not dialogs or dialogs[0].picture not in store:
        warn("the resolver can't learn to choose objects, because no dialog of VisDial train has a picture")
        return None
    objects, given = TrainingObjects(ingested, store), {one.picture: one.objects for one in data.vispro}

    @cache
    def candidates(picture: str) -> list[Candidate]:
        if regions := store.get(picture):
            return candidates_in(regions)
        return list(map(Candidate, given.get(picture) or objects.objects_in(picture) or []))

    texts = [*map(from_pronoun_labels, data.vispro), *(from_clusters(one, False) for one, _ in data.vd_ref)]
    return fitted_chooser(dialogs, texts, candidates, settings.seed)


def fitted_chooser(
    dialogs: Iterable[Dialog], texts: Iterable[LabelledText], candidates: Candidates, seed: int
) -> ObjectChooser:
    examples = [one for dialog in dialogs for one in visdial_examples(dialog)]
    counts = Counter(cue for one in examples for cue in one.question.cues)
    examples += [one for text in texts for one in labelled_examples(text)]
    detected = {
        one.picture for one in examples if any(any(seen.features) for seen in candidates(one.picture))
    }
    held_out = set(filter(is_held_out, detected))
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        chooser = ObjectChooser([cue for cue, _ in counts.most_common(_KNOWN_CUES)])
        _learn(chooser, [one for one in examples if one.picture not in held_out], candidates)
    if asked := [one for one in examples if one.picture in held_out and one.is_natural and one.classes]:
        chooser.calibration = Calibration.fitted(_decisions(chooser, asked, candidates))
    return chooser


def is_held_out(picture: str) -> bool:
    return seed_from("held out", picture) % _HELD_OUT == 0


def _tensors(
    chooser: ObjectChooser, examples: Sequence[Example], candidates: Candidates
) -> tuple[Batch, Tensor]:
    """The batch, and each candidate's weight as a right answer."""
    batch = chooser.batch([(one.question, candidates(one.picture)) for one in examples])
    weights = torch.tensor(
        [
            [one.classes.get(own, 0.0) for own in row]
            for one, row in zip(examples, batch.classes.tolist(), strict=True)
        ]
    )
    weights[~weights.any(1), UNDETECTED] = 1
    return batch, weights


def _learn(chooser: ObjectChooser, examples: Sequence[Example], candidates: Candidates) -> None:
    whole, weights = _tensors(chooser, examples, candidates)
    truth = torch.tensor([-1.0 if one.is_thing is None else float(one.is_thing) for one in examples])
    is_seen = torch.tensor(
        [bool(one.classes and one.is_salient and candidates(one.picture)) for one in examples]
    )
    by_class = torch.tensor([[one.classes.get(own, 0.0) for own in range(CLASS_SLOTS)] for one in examples])
    prior = (by_class.sum(0) + 1).log()
    # In use, the text model's odds take the place of these.
    usual_odds = ((truth == 1).sum() + 1).log() - ((truth == 0).sum() + 1).log()
    batches = [rows for _ in range(_EPOCHS) for rows in torch.randperm(len(examples)).split(_BATCH_SIZE)]
    optimiser = torch.optim.AdamW(chooser.parameters(), _LEARNING_RATE, weight_decay=_WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, len(batches))
    for rows in batches:
        batch, known = Batch(*(part[rows] for part in whole)), truth[rows] >= 0
        batch = batch._replace(cues=batch.cues * (torch.rand(batch.cues.shape) > _CUE_DROPOUT))
        evidence, chances = chooser(batch)
        is_thing = evidence + usual_odds
        loss = functional.binary_cross_entropy_with_logits(
            is_thing[known], truth[rows][known], reduction="sum"
        )
        # The "it" of "is it sunny" also has the caption's classes, so each counts as far as it seems a thing.
        trust = torch.where(known, truth[rows], (2 * is_thing.detach().sigmoid() - 1).clamp(min=0))
        loss -= (trust * is_seen[rows]) @ (chances + weights[rows].log()).logsumexp(1)
        # Few pictures have both a banana and a truck, so the words also learn to choose among all classes.
        guess = (chooser.from_words(batch.cues) + prior).log_softmax(1)
        loss -= _GUESS_LOSS_WEIGHT * trust @ (guess * functional.normalize(by_class[rows], 1)).sum(1)
        optimiser.zero_grad()
        (loss / _BATCH_SIZE).backward()
        optimiser.step()
        schedule.step()
    chooser.eval()


@torch.inference_mode()
def _decisions(chooser: ObjectChooser, examples: Sequence[Example], candidates: Candidates) -> list[Decision]:
    batch, weights = _tensors(chooser, examples, candidates)
    evidence, chances = chooser(batch)
    best, places = chances.max(1)
    return [
        Decision(float(best[row].exp()), True, bool(weights[row, place]))
        for row, place in enumerate(places.tolist())
        if place != UNDETECTED and evidence[row] > 0
    ]
