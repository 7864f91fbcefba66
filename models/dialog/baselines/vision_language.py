"""A pretrained vision-language model, untrained here, which scores an option by its likelihood as a reply.

The picture and each word of the dialog are encoded once, into the model's cache of keys and values. A round's
options then pass through together as a tree, in which those that begin alike share their first tokens.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import torch
from PIL.Image import Image
from torch import Tensor
from transformers import DynamicCache

from viscoref.core.errors import SettingsError
from viscoref.core.model_info import DialogInfo, write_info
from viscoref.corpora.records import Dialog
from viscoref.models.dialog.interface import Example, Pixels, RankerNetwork
from viscoref.models.dialog.packing import Picture
from viscoref.models.dialog.utterances import SubwordCache
from viscoref.models.encoders.families import check_encoder
from viscoref.models.hub import load_pretrained
from viscoref.models.precision import mixed_precision

_EARLIER_ROUNDS = 9  # a whole VisDial history
# A pass's mask grows with the square of its tokens, and its logits take 200 kB for each.
_OPTION_TOKENS_IN_PASS = 768
_MAX_WRITTEN_TOKENS = 100

Tokens = tuple[int, ...]


class VisionLanguageRanker(RankerNetwork):
    reads_pixels = True

    def __init__(self, info: DialogInfo, encoder: Any, processor: Any) -> None:
        super().__init__(info, encoder, processor.tokenizer)
        self.processor = processor
        self._control_token = re.compile("|".join(map(re.escape, self.tokenizer.get_added_vocab())))

    @classmethod
    def untrained(cls, info: Any) -> Self:
        # Imported here, because the processors bring in libraries that the other rankers don't need.
        from transformers import AutoConfig, AutoModelForImageTextToText, AutoProcessor

        def load(kind: Any, **options: Any) -> Any:
            return load_pretrained(kind.from_pretrained, info.settings.encoder, **options)

        check_encoder(load(AutoConfig).to_dict(), info.settings)
        return cls(info, load(AutoModelForImageTextToText, dtype=torch.float32), load(AutoProcessor)).eval()

    @classmethod
    def saved(cls, folder: Path, info: Any) -> Self:
        return cls.untrained(info)

    def save(self, folder: Path) -> None:
        """The weights are not copied. They are loaded by name, as the detector's are."""
        write_info(folder, self.info)

    def training_batch(self, examples: Sequence[Example], cache: SubwordCache) -> Any:
        raise SettingsError("params.yaml: the system vision_language is only scored, and can't be trained")

    def score_options(
        self,
        cache: SubwordCache,
        dialog: Dialog,
        picture: Picture | None,
        options: Mapping[int, Sequence[int]],
    ) -> list[float]:
        image = picture.image if isinstance(picture, Pixels) else None
        memory, known, scores = DynamicCache(config=self.encoder.config), Tokens(), []
        with mixed_precision(self.device):
            if image:
                self._read_picture(image, memory)
            for number in sorted(options):
                texts = [text for text, _ in cache.strings.lookup(options[number])]
                prompt, replies = self._tokens(dialog, number, texts, image is not None)
                # The prompt's last token is the root of the options' tree.
                self._read_prompt(known, prompt[:-1], memory)
                known, likelihood = prompt[:-1], dict[Tokens, float]()
                for group in _in_passes(replies):
                    likelihood |= self._log_likelihoods(prompt[-1], group, memory)
                scores += [likelihood[reply] for reply in replies]
        return scores

    @torch.inference_mode()
    def write_answer(self, dialog: Dialog, image: Image | None) -> tuple[str, float]:
        """The reply to the last question, by the likeliest token at each step, and its probability."""
        unread, [(*_, end)] = self._tokens(dialog, len(dialog.rounds) - 1, ["yes"], image is not None)
        memory, written, likelihood = DynamicCache(config=self.encoder.config), list[int](), 0.0
        with mixed_precision(self.device):
            if image:
                self._read_picture(image, memory)
            while end not in written and len(written) < _MAX_WRITTEN_TOKENS:
                tokens = torch.tensor([unread], device=self.device)
                logits = self.encoder(tokens, cache=memory, use_cache=True, logits_to_keep=1).logits
                chance, token = logits[0, -1].float().log_softmax(-1).max(-1)
                unread, likelihood = (int(token),), likelihood + float(chance)
                written += unread
        text = self._control_token.sub("", self.tokenizer.decode(written)).strip()
        return text + "…" * (end not in written), math.exp(likelihood)

    def chat(self, dialog: Dialog, number: int, has_picture: bool, reply: str | None = None) -> str:
        """The dialog in the model's chat template, up to round `number`'s question, and then any reply."""
        rounds = dialog.rounds[max(number - _EARLIER_ROUNDS, 0) : number + 1]
        texts = [
            text for one in rounds for text in (self._sentence(one.question, "?"), self._sentence(one.answer))
        ]
        texts[0] = f"{self._sentence(dialog.caption)} {texts[0]}".strip()
        texts[-1:] = [] if reply is None else [self._sentence(reply)]
        messages: list[dict[str, Any]] = [
            {"role": "assistant" if place % 2 else "user", "content": [{"type": "text", "text": text}]}
            for place, text in enumerate(texts)
        ]
        messages[0]["content"][:0] = [{"type": "image"}] * has_picture
        return str(self.processor.apply_chat_template(messages, add_generation_prompt=reply is None)).rstrip()

    def _sentence(self, text: str | None, mark: str = ".") -> str:
        """VisDial's text has no capitals or closing marks, but the model learnt from text that has both."""
        # A user's text must not be able to end a turn or to stand for a picture.
        text = self._control_token.sub(" ", text or "").strip()
        return text[:1].upper() + text[1:] + mark * (text[-1:] not in ".?!")

    def _tokens(
        self, dialog: Dialog, number: int, options: list[str], has_picture: bool
    ) -> tuple[Tokens, list[Tokens]]:
        """The tokens of the prompt after any picture, and those of each option with its turn's end."""
        prompt = self.chat(dialog, number, has_picture)
        # A reply's form doesn't depend on the history, and a chat of one round is quicker to write out.
        start = len(self.chat(dialog, 0, False))
        replies = [self.chat(dialog, 0, False, option)[start:] for option in options]
        texts = [prompt.rpartition(self.processor.image_token)[2], *replies]
        first, *others = map(tuple, self.tokenizer(texts, add_special_tokens=False)["input_ids"])
        return first, others

    def _read_picture(self, image: Image, memory: DynamicCache) -> None:
        chat = self.processor.apply_chat_template([{"role": "user", "content": [{"type": "image"}]}])
        opening = "".join(chat.partition(self.processor.image_token)[:2])
        # Split into tiles, a picture would take up to 17 times as long.
        inputs = self.processor(
            text=opening,
            images=[image],
            do_image_splitting=False,
            add_special_tokens=False,
            return_tensors="pt",
        )
        self.encoder.base_model(**inputs.to(self.device), cache=memory, use_cache=True)

    def _read_prompt(self, known: Tokens, prompt: Tokens, memory: DynamicCache) -> None:
        """Make `memory`, which ends with the tokens `known`, end with `prompt` instead."""
        pairs = zip(known, prompt, strict=False)
        shared = next((at for at, (old, new) in enumerate(pairs) if old != new), min(len(known), len(prompt)))
        memory.crop(shared - len(known))
        if prompt[shared:]:
            tokens = torch.tensor([prompt[shared:]], device=self.device)
            self.encoder.base_model(tokens, cache=memory, use_cache=True)

    def _log_likelihoods(self, root: int, replies: list[Tokens], memory: DynamicCache) -> dict[Tokens, float]:
        """Score the replies that follow the token `root`, and leave `memory` as it was."""
        node_of: dict[Tokens, int] = {}  # by the part of a reply that has been read there
        paths = [[node_of.setdefault(one[:end], len(node_of)) for end in range(len(one))] for one in replies]
        before = memory.get_seq_length()
        logits = self.encoder(
            torch.tensor([[part[-1] if part else root for part in node_of]], device=self.device),
            position_ids=torch.tensor([[before + len(part) for part in node_of]], device=self.device),
            attention_mask=_tree_mask(paths, len(node_of), before).to(self.device),
            cache=memory,
            use_cache=True,
        ).logits[0]
        memory.crop(-len(node_of))
        chances = logits.float().log_softmax(-1)
        sums = [chances[path, list(reply)].sum() for path, reply in zip(paths, replies, strict=True)]
        return dict(zip(replies, torch.stack(sums).tolist(), strict=True))


def _tree_mask(paths: list[list[int]], nodes: int, before: int) -> Tensor:
    """Let each node attend to the `before` cached tokens, and to its own path from the root."""
    mask = torch.full((nodes, before + nodes), -torch.inf)
    mask[:, :before] = 0
    for path in map(torch.tensor, paths):
        later, earlier = torch.tril_indices(len(path), len(path))
        mask[path[later], before + path[earlier]] = 0
    return mask[None, None]


def _in_passes(replies: list[Tokens]) -> Iterator[list[Tokens]]:
    """Group the distinct replies, in an order that keeps together those that begin alike."""
    group: list[Tokens] = []
    for reply in sorted(set(replies)):
        if group and sum(map(len, group)) + len(reply) > _OPTION_TOKENS_IN_PASS:
            yield group
            group = []
        group.append(reply)
    yield group
