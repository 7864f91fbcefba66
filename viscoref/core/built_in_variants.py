"""The variants that `run` may list although params.yaml doesn't define them."""

from typing import Any

from viscoref.core.settings import Task

Changes = dict[str, Any]

_END_TO_END = {
    "system": "end_to_end",
    "visual_weight": 0.0,
    "protocols": ["pool"],
    "decoding": "links",
    "max_phrase_words": 20,
    "mention_loss_weight": 1.0,
    "scale_coarse_score": True,
    "vd_ref_share": 0.0,
    "object_dropout": 0.0,
    "self_training_share": 0.0,
    "dropout": 0.2,
    "head_learning_rate": 1e-3,
    "warmup_share": 0.0,
    "min_learning_rate_share": 0.6,
    "average_share": 0.0,
}
_RECURRENT = {
    "steps": 300,
    "batch_size": 8,
    "validate_every": 150,
    "learning_rate": 2e-4,
    "head_learning_rate": 6e-3,
    "warmup_share": 0.05,
    "options_per_round": 20,
    "hard_negatives": "frequent",
    "hard_negative_share": 0.9,
}
_PAPERS = {"matcher_epochs": 0}  # the paper has no word matcher
_NO_TAGS = {"tag_embedding": False, "tag_loss_weight": 0.0}
_NO_SENTENCES = {"sentence_embedding": False}

# The sizes that some profiles give to a family of variants.
_SIZES: dict[tuple[str, str], Changes] = {
    # After so little training they doubt their links, and the paper's decoding drops most of them.
    ("cpu", "end_to_end"): {"steps": 1600, "batch_size": 2, "validate_every": 400, "warmup_share": 0.02}
    | {"min_learning_rate_share": 0.0, "decoding": "clusters", "link_threshold": 0.12},
    ("cpu", "recurrent"): {"steps": 2400, "validate_every": 600},
    # Section 5.2 of Yu et al.
    ("full", "end_to_end"): {"steps": 50_000, "batch_size": 1, "validate_every": 5000},
    # Section 4.3 of Li and Moens: 4 dialogs give its 32 samples a step.
    ("full", "cross"): {"steps": 70_000, "batch_size": 4, "validate_every": 10_000}
    | {"head_learning_rate": 5e-5, "mask_share": 0.15},
    # The sizes of Das et al.'s code, for 8 passes over VisDial.
    ("full", "recurrent"): {"steps": 25_000, "batch_size": 40, "validate_every": 2500, "dropout": 0.3}
    | {"recurrent_width": 512, "recurrent_layers": 2, "head_learning_rate": 1e-3}
    | {"options_per_round": 100, "hard_negative_share": 0.0},
}


def built_in_variants(task: Task, profile: str) -> dict[str, Changes]:
    return _resolvers(profile) if task == "coref" else _rankers(profile)


def _resolvers(profile: str) -> dict[str, Changes]:
    end_to_end = _END_TO_END | _SIZES.get((profile, "end_to_end"), {})
    return {
        "text_only": {"visual_weight": 0.0},
        "nearest_agreeing": {"system": "nearest_agreeing"},
        # The rows of Yu et al.'s Table 1.
        "deterministic": {"system": "corenlp_deterministic"},
        "statistical": {"system": "corenlp_statistical"},
        "deep_rl": {"system": "corenlp_neural"},
        "end_to_end": end_to_end,
        "end_to_end_visual": end_to_end | {"picture_vector": True},
        "viscoref": end_to_end | {"visual_weight": 0.4},
    }


def _rankers(profile: str) -> dict[str, Changes]:
    recurrent = _RECURRENT | _SIZES.get((profile, "recurrent"), {})
    # The paper's form, with its schedule of 30,000 steps up and 40,000 down.
    cross = {"attention": "cross", "warmup_share": 0.43, "min_learning_rate_share": 0.1}
    return {
        "with_resolver": {"resolver": "outputs/train_coref/main"},
        "smolvlm": {"system": "vision_language", "encoder": "HuggingFaceTB/SmolVLM-256M-Instruct"},
        "cross": cross | _PAPERS | _SIZES.get((profile, "cross"), {}),
        # The rows of Li and Moens's Table 1.
        "lf": {"system": "late_fusion"} | recurrent,
        "hre": {"system": "hierarchical"} | recurrent,
        "mn": {"system": "memory_network"} | recurrent,
        "baseline": _NO_TAGS | _NO_SENTENCES | _PAPERS,
        "tag_embedding_only": {"tag_loss_weight": 0.0} | _NO_SENTENCES | _PAPERS,
        "tag_loss_only": {"tag_embedding": False} | _NO_SENTENCES | _PAPERS,
        "c1": _NO_SENTENCES | _PAPERS,
        "c2": _NO_TAGS | _PAPERS,
        "c1_c2": _PAPERS,
    }
