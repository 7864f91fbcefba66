"""Training the resolver."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from viscoref.core.files import seed_from
from viscoref.core.model_info import CorefInfo
from viscoref.core.own_code import allow_code
from viscoref.core.resolver_settings import FineTunedSettings, TrainedResolverSettings
from viscoref.core.settings import CorefProtocol, is_import_path
from viscoref.corpora.parts import part_at, part_starts, spans_within
from viscoref.corpora.records import CorefDialog
from viscoref.models.coref.chat_targets import as_typed, chat_labels
from viscoref.models.coref.decoding import predict
from viscoref.models.coref.fine_tuned import VisCoref
from viscoref.models.coref.inputs import build_input
from viscoref.models.coref.interface import ResolverNetwork
from viscoref.models.coref.pointer.choosing import judged_choices
from viscoref.models.coref.systems import network_class, started_network
from viscoref.models.coref.targets import Labels, vd_ref_example, vispro_labels
from viscoref.pipelines.data.coref_data import CorefData, caption_phrases
from viscoref.pipelines.runtime.addresses import Address, addresses_in
from viscoref.pipelines.training.order import shuffled_index
from viscoref.pipelines.training.task import Item, Rank, TrainingTask, find_own_code, untrained_model
from viscoref.pipelines.training.text_mixture import TextMixture
from viscoref.scores.coref import count_links, link_scores


class CorefTask(TrainingTask):
    settings: TrainedResolverSettings
    criterion = "f1"  # the mean over VisPro's protocols, the chats, and the pointer's accuracy

    def __init__(
        self, info: CorefInfo[TrainedResolverSettings], data: CorefData, start: Path | None = None
    ) -> None:
        """`start` is a model's folder, whose weights training begins with."""
        self.info, self.settings, self.data = info, info.settings, data
        self.addresses = addresses_in(info.settings) | ({"start": Address(start.absolute())} if start else {})
        self.addresses.pop("box_finder", None)  # training doesn't read it
        self.addresses.pop("start_from", None)  # it is "start"
        # Every training caption supplies negatives. Otherwise an unfamiliar phrase would always be true.
        others = [*(vd_ref_example(*one)[0] for one in data.vd_ref), *data.model_labelled]
        self._negatives = [*info.negatives, *caption_phrases(others)]
        self._chat_parts = [
            (part_at(chat, start), spans_within(phrases, start))
            for chat, phrases in data.chats
            for start in part_starts(chat)
        ]
        self._pointer_share, shares = 0.0, {}
        if isinstance(settings := info.settings, FineTunedSettings):
            self._pointer_share, shares = settings.pointer_share, settings.shares
        self._mixture = TextMixture(data.texts, shares, settings.seed)

    def build_model(self) -> ResolverNetwork:
        if "start" in self.addresses:
            find_own_code(self.addresses)
            if is_import_path(self.settings.system):
                allow_code(self.settings.system)  # params.yaml names it, but a worker may not see that file
            model = started_network(self.addresses["start"].local, self.info)
        else:
            model = untrained_model(network_class(self.settings.system), self.info, self.addresses)
        if self.data.guesser:
            model.get_submodule("guesser").load_state_dict(self.data.guesser.state_dict())
        return model

    def batch(self, model: ResolverNetwork, step: int, positions: Sequence[int]) -> Any:
        points, own_step = _take_turns(step, self._pointer_share)
        positions = [position + (own_step - step) * self.settings.batch_size for position in positions]
        if points and isinstance(model, VisCoref):
            return model.pointer_batch(list(map(self._mixture.at, positions)))
        return self._word_batch(model, own_step, positions)

    def _word_batch(self, model: ResolverNetwork, step: int, positions: Sequence[int]) -> Any:
        """A step uses one protocol and one seed, so its pools share most negatives and encode them once."""
        settings, model_labelled = self.settings, self.data.model_labelled
        is_model_labelled, own_step = _take_turns(step, settings.self_training_share if model_labelled else 0)
        is_chat = False
        if self.data.chats and not is_model_labelled:
            is_chat, own_step = _take_turns(
                own_step, settings.chat_share if self.data.vispro or self.data.vd_ref else 1
            )
        positions = [position + (own_step - step) * settings.batch_size for position in positions]
        protocol: CorefProtocol
        if is_chat:
            protocol, labelled = "caption", list(map(self._chat_example, positions))
        elif is_model_labelled:
            protocol = settings.protocols[0]
            labelled = [
                (one, vispro_labels(one)) for one in (self._at(model_labelled, at) for at in positions)
            ]
        else:
            protocol = settings.protocols[own_step % len(settings.protocols)]
            labelled = list(map(self._example, positions))
        seed = seed_from(settings.seed, step)
        return model.training_batch(
            [
                (
                    build_input(self._with_object_dropout(dialog, step), protocol, self._negatives, seed),
                    labels,
                )
                for dialog, labels in labelled
            ]
        )

    def validate(self, model: ResolverNetwork, rank: Rank) -> Counter[tuple[str, str]]:
        counts: Counter[tuple[str, str]] = Counter()
        for part, (every, protocol) in self._validation_parts().items():
            dialogs = rank.share(every)
            found = count_links(dialogs, predict(model, dialogs, protocol))
            counts.update({(part, name): count for name, count in found.items()})
        for corpus, texts in self.data.val_texts.items():
            assert model.pointer
            counts.update(
                (corpus, str(right)) for _, right in judged_choices(model.pointer, rank.share(texts))
            )
        return counts

    def scores(self, counts: Counter[tuple[str, str]]) -> dict[str, float]:
        scores = {}
        for part in self._validation_parts():
            own = Counter({name: count for (found, name), count in counts.items() if found == part})
            # The official score forgives a link to an unmarked phrase, and chats leave many unmarked.
            scores[f"{part}/f1"] = link_scores(own)["strict" if part == "chats" else "overall"]["f1"]

        def accuracy(*corpora: str) -> float:
            right, wrong = (sum(counts[one, verdict] for one in corpora) for verdict in ("True", "False"))
            return 100 * right / max(right + wrong, 1)

        # Pooled, so that chance in a small corpus doesn't choose the checkpoint.
        pooled = [accuracy(*self.data.val_texts)] if self.data.val_texts else []
        by_corpus = {f"{corpus}/accuracy": accuracy(corpus) for corpus in self.data.val_texts}
        return {"f1": fmean([*scores.values(), *pooled]), **scores, **by_corpus}

    def _validation_parts(self) -> dict[str, tuple[list[CorefDialog], CorefProtocol]]:
        if self._pointer_share == 1:
            return {}
        chats = [one for one in self.data.val if one.source == "chat"]
        vispro = [one for one in self.data.val if one.source != "chat"]
        parts: dict[str, tuple[list[CorefDialog], CorefProtocol]] = {
            protocol: (vispro, protocol) for protocol in self.settings.protocols if vispro or not chats
        }
        if chats:
            parts["chats"] = chats, "caption"
        return parts

    def _with_object_dropout(self, dialog: CorefDialog, step: int) -> CorefDialog:
        """Sometimes remove the dialog's objects, so that the model also learns to work without a picture."""
        is_hidden = self._happens(self.settings.object_dropout, step, dialog.key)
        return replace(dialog, objects=None) if is_hidden else dialog

    def _example(self, position: int) -> tuple[CorefDialog, Labels]:
        share = self.settings.vd_ref_share if self.data.vispro else 1
        is_vd_ref, place = _take_turns(position, share if self.data.vd_ref else 0)
        if is_vd_ref:
            return vd_ref_example(*self._at(self.data.vd_ref, place))
        dialog = self._at(self.data.vispro, place)
        return dialog, vispro_labels(dialog)

    def _chat_example(self, position: int) -> tuple[CorefDialog, Labels]:
        """Scores read a chat in its file's tokens and `resolve` in its own, so the model learns both."""
        chat, phrases = self._at(self._chat_parts, position)
        labels = chat_labels(chat, phrases)
        is_typed = self._happens(0.5, position)
        return as_typed(chat, labels) if is_typed else (chat, labels)

    def _at(self, items: Sequence[Item], place: int) -> Item:
        return items[shuffled_index(place, (len(items),), self.settings.seed)[1]]


def _take_turns(turn: int, share: float) -> tuple[bool, int]:
    """Interleave two streams, of which one gets `share` of the turns.

    Returns whether this turn goes to that stream, and the turn's index within the stream that it goes to.
    """
    before = int(turn * share)
    return (True, before) if int((turn + 1) * share) > before else (False, turn - before)
