"""The full profile's pretrained models with random weights, saved as folders that its settings can name."""

from pathlib import Path

import torch
import transformers
from generated import WORDS

from viscoref.corpora.coco import CLASS_NAMES, CLASS_SLOTS

_TINY = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 1}


def save_bert(folder: Path, tiny: bool) -> str:
    """The library's defaults are the sizes of bert-base-uncased."""
    names = sorted({word for name in CLASS_NAMES.values() for word in name.split()})
    subwords = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "it", "null", *names, *WORDS]
    vocabulary = {subword: number for number, subword in enumerate(subwords)}
    config = transformers.BertConfig(**_TINY, vocab_size=len(subwords)) if tiny else transformers.BertConfig()
    return _save(folder, transformers.BertForMaskedLM, config, transformers.BertTokenizer(vocab=vocabulary))


def save_detector(folder: Path, tiny: bool) -> str:
    """The library's defaults are the sizes of facebook/detr-resnet-50."""
    stages, sizes = {}, {}
    if tiny:
        stages = {"embedding_size": 8, "hidden_sizes": [8, 16, 24, 32], "depths": [1] * 4}
        sizes = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1}
        sizes |= {"encoder_ffn_dim": 32, "decoder_ffn_dim": 32}
    config = transformers.DetrConfig(
        backbone_config=transformers.ResNetConfig(out_indices=[4], **stages),
        id2label={number: CLASS_NAMES.get(number, "N/A") for number in range(CLASS_SLOTS)},
        **sizes,
    )
    return _save(folder, transformers.DetrForObjectDetection, config, transformers.DetrImageProcessor())


def save_picture_encoder(folder: Path, tiny: bool) -> str:
    """The library's defaults are the sizes of google/siglip-base-patch16-224. The text half isn't run."""
    text = _TINY | {"vocab_size": 8, "bos_token_id": 0, "eos_token_id": 0}
    config = transformers.SiglipConfig(text_config=text, vision_config=_TINY if tiny else {})
    return _save(folder, transformers.SiglipModel, config, transformers.SiglipImageProcessor())


def _save(folder: Path, network: type, config: object, reader: object) -> str:
    torch.manual_seed(0)
    network(config).save_pretrained(folder)
    reader.save_pretrained(folder)
    return str(folder)
