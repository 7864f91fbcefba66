"""The work that the full profile gives to a device, on generated inputs, through the product's own code."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
import torch
from generated import EveryWordANoun, RankingCorpus, coref_dialogs, random_pictures, random_regions
from torch import Tensor

from viscoref.core.model_info import CorefInfo, DialogInfo
from viscoref.core.params import Settings
from viscoref.core.settings import DetectSettings, TrainSettings
from viscoref.corpora.strings import FreshStrings
from viscoref.models.base import to_device
from viscoref.models.coref.decoding import predict
from viscoref.models.coref.fine_tuned import VisCoref
from viscoref.models.coref.inputs import build_input
from viscoref.models.coref.targets import vispro_labels
from viscoref.models.dialog.interface import Example
from viscoref.models.dialog.packing import Picture
from viscoref.models.dialog.ranking import score_options
from viscoref.models.dialog.transformer import DialogTransformer
from viscoref.models.precision import mixed_precision
from viscoref.models.vision.load import load_detector
from viscoref.models.vision.picture_encoder import PictureEncoder
from viscoref.pipelines.training.loop import Learner
from viscoref.pipelines.training.task import Rank, TrainingTask

_DIALOGS = 256
_CHECKED = 2  # dialogs or pictures, which the CPU has to work through too


@dataclass(frozen=True)
class Work:
    results: Callable[[], dict[str, Tensor]]  # of a small job, which every device should give alike
    jobs: Iterator[int]  # endless; each `next` does one job, and gives its number of dialogs or pictures
    learner: Learner | None = None


class GeneratedTask(TrainingTask):
    def validate(self, model: Any, rank: Rank) -> Counter[Any]:
        return Counter()

    def scores(self, counts: Counter[Any]) -> dict[str, float]:
        return {}


class RankerTask(GeneratedTask):
    def __init__(self, settings: Settings, feature_width: int) -> None:
        self.settings, self.corpus, rng = (
            settings.train_dialog,
            RankingCorpus(_DIALOGS),
            np.random.default_rng(0),
        )
        self.pictures = [Picture.of(random_regions(rng, feature_width)) for _ in range(16)]
        common = {"synthetic": True, "detect": settings.detect, "analyse": settings.analyse}
        self._info = DialogInfo(**common, settings=self.settings, feature_width=feature_width)

    def build_model(self) -> DialogTransformer:
        torch.manual_seed(0)
        model = DialogTransformer.untrained(self._info)
        model.start_training(self.pictures, lambda: self.corpus.answer_counts)
        self.cache = model.subword_cache(FreshStrings(self.corpus.texts, EveryWordANoun()))
        self.cache.tokenise(self.corpus.texts)
        return model

    def batch(self, model: DialogTransformer, step: int, positions: Sequence[int]) -> Any:
        # Drawn at random, so that no two batches are alike.
        numbers = np.random.default_rng(list(positions)).integers(_DIALOGS, size=len(positions))
        examples = [
            Example(self.corpus.dialogs[number], self.pictures[number % len(self.pictures)], position)
            for number, position in zip(numbers, positions, strict=True)
        ]
        return model.training_batch(examples, self.cache)


class ResolverTask(GeneratedTask):
    def __init__(self, settings: Settings) -> None:
        self.settings, self.dialogs = settings.train_coref, coref_dialogs(_DIALOGS)
        self._info = CorefInfo(
            synthetic=True,
            detect=settings.detect,
            settings=self.settings,
            negatives=[" ".join(dialog.words[:3]) for dialog in self.dialogs],
            guessed_words=sorted({word for dialog in self.dialogs for word in dialog.words}),
        )

    def build_model(self) -> VisCoref:
        torch.manual_seed(0)
        return VisCoref.untrained(self._info)

    def batch(self, model: VisCoref, step: int, positions: Sequence[int]) -> Any:
        protocol = self.settings.protocols[step % len(self.settings.protocols)]
        dialogs = [self.dialogs[position % _DIALOGS] for position in positions]
        return model.training_batch(
            [(build_input(one, protocol, self._info.negatives, step), vispro_labels(one)) for one in dialogs]
        )


def training(task: GeneratedTask, device: torch.device) -> Work:
    learner = Learner(task, Rank(), device)
    settings: TrainSettings = task.settings

    def results() -> dict[str, Tensor]:
        model = learner.model.eval()  # devices draw different dropout masks
        losses = learner.backward([task.batch(model, 0, range(_CHECKED))])
        model.train()
        gradient = torch.cat([one.grad.flatten() for one in model.parameters() if one.grad is not None])
        return {"losses": torch.stack(list(losses.values())), "gradient": gradient}

    return Work(results, (settings.batch_size for _ in learner.steps()), learner)


def ranker_scoring(task: RankerTask, device: torch.device) -> Work:
    model = task.build_model().to(device).eval()

    def scores(number: int) -> Tensor:
        dialog = task.corpus.dialogs[number]
        options = {place: round_.options for place, round_ in enumerate(dialog.rounds)}
        return torch.tensor(
            list(score_options(model, task.cache, dialog, task.pictures[0], options).values())
        )

    def results() -> dict[str, Tensor]:
        found = scores(0)
        # Only the differences within a round decide its ranks.
        return {"scores": found - found.mean(1, keepdim=True)}

    return Work(results, _jobs(lambda numbers: scores(*numbers), range(_DIALOGS), 1))


def resolver_scoring(task: ResolverTask, device: torch.device) -> Work:
    model = task.build_model().to(device).eval()

    @torch.inference_mode()
    def results() -> dict[str, Tensor]:
        # Over given mentions, because with random weights a rounding error changes which ones are found.
        inputs, mentions, _ = to_device(task.batch(model, 0, range(_CHECKED)), device)
        with mixed_precision(device):
            encoded = model.encode(inputs)
            links, phrases = model.link(encoded, inputs, mentions), model.phrase_logits(encoded, inputs)
        return {"phrases": phrases, "antecedents": links.log_antecedent.exp(), "types": links.type_logits}

    dialogs = _jobs(partial(predict, model, protocol="caption"), task.dialogs, 2 * task.settings.batch_size)
    return Work(results, dialogs)


def detection(settings: DetectSettings, count: int, device: torch.device) -> Work:
    detector, pictures = load_detector(settings.without_encoder, device), random_pictures(4 * count)

    def results() -> dict[str, Tensor]:
        # These don't depend on the order of the regions, which a rounding error changes.
        found = detector.detect(pictures[:_CHECKED])
        return {
            "picture_vectors": torch.tensor(np.array([one.picture_vector for one in found])),
            "scores": torch.tensor(np.array([one.scores for one in found])),
            "mean_boxes": torch.tensor(np.array([one.boxes for one in found])).mean(1),
            "mean_features": torch.tensor(np.array([one.features for one in found])).float().mean(1),
        }

    return Work(results, _jobs(detector.detect, pictures, count))


def picture_encoding(settings: DetectSettings, count: int, device: torch.device) -> Work:
    encoder, pictures = PictureEncoder(settings.picture_encoder, device), random_pictures(count)
    boxes = random_regions(np.random.default_rng(0), 1).boxes

    def embeddings(some: Sequence[Any]) -> Tensor:
        return torch.tensor(encoder.embed(list(map(encoder.pixels_of, some)), [boxes] * len(some)))

    return Work(lambda: {"embeddings": embeddings(pictures[:_CHECKED])}, _jobs(embeddings, pictures, count))


def _jobs(job: Callable[[Any], object], items: Sequence[Any], size: int) -> Iterator[int]:
    for first in cycle(range(0, len(items), size)):
        job(some := items[first : first + size])
        yield len(some)
