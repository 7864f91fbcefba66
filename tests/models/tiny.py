"""A BERT small enough to build in each test run, with random weights."""

from pathlib import Path
from string import ascii_lowercase, digits

import torch
from transformers import BertConfig, BertForMaskedLM, BertTokenizer

from viscoref._settings import load_settings

SETTINGS = load_settings(Path(__file__).parents[2] / "params.yaml")
POSITIONS = 128

_WORDS = "is it he his the dog man yes no what wet with sunny tail"
_LETTERS = ascii_lowercase + digits


def save_tiny_bert(folder):
    """Other words than the few above are spelt out, and so have several pieces."""
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *_WORDS.split(), *_LETTERS, *".,?'"]
    pieces += [f"##{letter}" for letter in _LETTERS]
    BertTokenizer(vocab={piece: number for number, piece in enumerate(pieces)}).save_pretrained(folder)
    config = BertConfig(
        vocab_size=len(pieces),
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=POSITIONS,
        # At BERT's 0.02, attention moves a state so little that a leak could pass for rounding.
        initializer_range=0.3,
    )
    torch.manual_seed(0)
    BertForMaskedLM(config).save_pretrained(folder)
    return folder


def tiny_settings(settings, folder, **changes):
    return settings.model_copy(update={"encoder": str(folder), "layers": None, "dropout": 0.0} | changes)
