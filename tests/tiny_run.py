"""The demo's settings, shrunk: little data, tiny random networks and ten steps."""

from tests.models.tiny import save_tiny_bert, save_tiny_box_finder, save_tiny_detector

CORPUS = {
    "seed": 0,
    "train_pictures": 8,
    "evaluation_pictures": 10,
    "ranking_dialogs": 120,
    "coref_dialogs": 100,
}


def tiny_params(networks):
    """The networks have absolute paths, so copies of the workspace and of its models find them too."""
    training = {"encoder": str(save_tiny_bert(networks / "bert")), "layers": None, "precision": "float32"}
    training |= {"steps": 10, "validate_every": 5, "batch_size": 2}
    detector = save_tiny_detector(networks / "detector", "conditional_detr")
    box_finder = save_tiny_box_finder(networks / "box finder")
    return {
        "acquire": {"demo": CORPUS},
        "options": {"holdout_dialogs": 2},
        # With thresholds so low, even random networks find objects and link pronouns.
        "detect": {"model": str(detector), "short_side": 64, "label_threshold": 0.01},
        "train_coref": training | {"link_threshold": 0.02, "box_finder": str(box_finder)},
        "train_dialog": training | {"max_positions": 128, "options_per_round": 4},
    }
