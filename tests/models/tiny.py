"""Networks small enough to build in each test run, with random weights."""

from copy import deepcopy
from pathlib import Path
from string import ascii_lowercase, digits

import torch
import transformers
from transformers import BertConfig, BertForMaskedLM, BertTokenizer

from viscoref.core.params import load_settings
from viscoref.core.ranker_settings import RANKERS
from viscoref.core.resolver_settings import RESOLVERS, CorefSettings
from viscoref.corpora.coco import CLASS_NAMES

SETTINGS = load_settings(Path(__file__).parents[2] / "params.yaml")
POSITIONS = 128

_WORDS = "is it he his the dog man yes no what wet with sunny tail"
_LETTERS = ascii_lowercase + digits
_TOWER = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
_TEXT_TOWER = _TOWER | {
    "vocab_size": 128,
    "max_position_embeddings": 24,
    "bos_token_id": 2,
    "eos_token_id": 3,
}
_PICTURE_TOWER = _TOWER | {"image_size": 32, "patch_size": 8}


def save_tiny_bert(folder):
    """Other words than the few above are spelt out, and so have several subwords."""
    subwords = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *_WORDS.split(), *_LETTERS, *".,?'"]
    subwords += [f"##{letter}" for letter in _LETTERS]
    BertTokenizer(vocab={subword: number for number, subword in enumerate(subwords)}).save_pretrained(folder)
    config = BertConfig(
        vocab_size=len(subwords),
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


def save_tiny_detector(folder, model_type, names=None):
    """A random model with COCO's 80 classes in a row, one of them under RT-DETR's name for it."""
    torch.manual_seed(0)
    names = names or [name.replace("couch", "sofa") for name in CLASS_NAMES.values()]
    backbone = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[8, 16, 24, 32], depths=[1] * 4, out_indices=[2, 3, 4]
    )
    options = {"d_model": 32, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32, "num_queries": 100}
    processor = transformers.ConditionalDetrImageProcessor()
    if "rt_detr" in model_type or model_type == "d_fine":
        options |= {"encoder_in_channels": [16, 24, 32], "encoder_hidden_dim": 32}
        options |= {"decoder_in_channels": [32] * 3, "anchor_image_size": [640, 640]}
        processor = transformers.RTDetrImageProcessor()
    config = transformers.AutoConfig.for_model(
        model_type,
        backbone_config=backbone,
        encoder_layers=1,
        decoder_layers=2,
        id2label=dict(enumerate(names)),
        **options,
    )
    transformers.AutoModelForObjectDetection.from_config(config).save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


def save_tiny_picture_encoder(folder):
    save_tiny_bert(folder)  # for its tokenizer
    config = transformers.SiglipConfig(text_config=_TEXT_TOWER, vision_config=_PICTURE_TOWER)
    transformers.SiglipModel(config).save_pretrained(folder)
    transformers.SiglipImageProcessor(size={"height": 32, "width": 32}).save_pretrained(folder)
    return folder


def save_tiny_box_finder(folder):
    save_tiny_bert(folder)  # for its tokenizer
    config = transformers.OwlViTConfig(
        text_config=_TEXT_TOWER, vision_config=_PICTURE_TOWER, projection_dim=16
    )
    model = transformers.OwlViTForObjectDetection(config)
    for weight in model.box_head.parameters():  # as initialised, it gives boxes with no area
        torch.nn.init.normal_(weight, std=0.1)
    model.save_pretrained(folder)
    transformers.OwlViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(folder)
    return folder


def tiny_settings(settings, folder, **changes):
    return changed(settings, **{"encoder": str(folder), "layers": None, "dropout": 0.0} | changes)


def changed(settings, **changes):
    """Unlike `model_copy`, this can change the system, and with it the class."""
    systems = RESOLVERS if isinstance(settings, CorefSettings) else RANKERS
    values = dict(settings) | changes
    kind = systems.class_for(values)
    return kind.model_construct(**{name: values[name] for name in values.keys() & kind.model_fields})


def library_twin(model):
    """The library's own encoder with a ranker's weights, untouched by the adapter."""
    twin = transformers.AutoModelForMaskedLM.from_config(
        deepcopy(model.encoder.config), attn_implementation="eager"
    )
    twin.load_state_dict(model.encoder.state_dict())
    return twin.eval()
