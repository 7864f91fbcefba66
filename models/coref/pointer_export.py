"""The pointer's torch modules as one ONNX graph, with the encoder in int8 and the head in float32."""

import io
import warnings
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from viscoref.corpora.labelled_texts import Place
from viscoref.dialogs.turns import Turn
from viscoref.models.coref.fine_tuned import VisCoref
from viscoref.models.coref.interface import ResolverNetwork
from viscoref.models.coref.pointer.scorer import Scores, SpanPointer
from viscoref.models.encoders.families import TESTED_FAMILIES
from viscoref.models.encoders.int8 import quantise

# Any ordinary text would do, so long as it has the usual marks: a full stop makes the largest features.
_EXAMPLE = [
    Turn(
        "question",
        "My sister Anna bought two old bicycles in Lisbon, and she wants to sell them. What are they worth?",
    ),
    Turn(
        "answer",
        "It depends on their state:\n\n1. **Frame**: rust halves the price (about $120).\n"
        "2. **Gears**: Dr. Patel's shop can check those for her.",
    ),
    Turn(
        "question",
        "ok thanks! is it possible to list one with `post_ad()` in Node.js? he said that it's free",
    ),
]


class _OneWindow(nn.Module):
    def __init__(self, encoder: Any, head: SpanPointer) -> None:
        super().__init__()
        self.encoder, self.head = encoder, head

    def forward(self, subwords: Tensor, pronouns: Tensor) -> tuple[Tensor, ...]:
        states = self.encoder(input_ids=subwords[None]).last_hidden_state
        return tuple(self.head(states, torch.zeros_like(pronouns), pronouns))


def exported_graph(model: ResolverNetwork) -> bytes | None:
    """The graph holds the tokenizer too. Torch can't run a model that has been exported.

    A trace can go wrong in silence, so an encoder of a family that the tests don't compare gives None.
    """
    assert isinstance(model, VisCoref) and model.pointer and model.span_pointer
    encoder, head, maker = model.encoder, model.span_pointer, model.pointer.maker
    if encoder.config.model_type not in TESTED_FAMILIES:
        return None
    encoder.set_attn_implementation("eager")
    network = _OneWindow(encoder, head).eval()
    text = _EXAMPLE[-1].text
    [window] = maker.windows(_EXAMPLE, [Place(len(_EXAMPLE) - 1, text.rindex("it"), text.rindex("'s"))])
    example = {
        "subwords": torch.tensor(window.ids),
        "pronouns": torch.tensor([*window.pronouns.values()] * 2),
    }
    quantise(encoder, lambda: network(**example))
    written = io.BytesIO()
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            network,
            tuple(example.values()),
            written,  # type: ignore[arg-type]
            input_names=list(example),
            output_names=list(Scores._fields),
            dynamic_axes={name: {0: name} for name in example},
            opset_version=20,
            dynamo=False,  # the newer exporter takes ten times as long
        )
    graph = onnx.load_from_string(written.getvalue())
    onnx.helper.set_model_props(graph, maker.stored())
    return bytes(graph.SerializeToString())
