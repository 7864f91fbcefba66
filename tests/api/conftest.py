from pathlib import Path

import pytest

from viscoref.core.model_info import CorefInfo, DialogInfo
from viscoref.core.params import load_settings
from viscoref.corpora.records import Dialog, Round

SETTINGS = load_settings(Path(__file__).parents[2] / "params.yaml")
DETR_WIDTH = 2048
TRAINING_DIALOGS = [
    Dialog("1", "a dog", [Round("what color is it", "brown"), Round("is it sunny", "yes")]),
    Dialog("2", "a bus", [Round("what color is the bus", "red"), Round("any people", "no")]),
]


def save_untrained(folder, task, feature_width=None, **changes):
    import torch

    from viscoref.models.coref.fine_tuned import VisCoref
    from viscoref.models.dialog.answer_bank import PUBLISHED_BANK_FILE, write_answer_bank
    from viscoref.models.dialog.transformer import DialogTransformer

    torch.manual_seed(0)
    settings = getattr(SETTINGS, f"train_{task}").model_copy(update={"layers": 1, **changes})
    common = {"synthetic": True, "detect": SETTINGS.detect, "settings": settings}
    if task == "coref":
        VisCoref.untrained(CorefInfo(**common, negatives=[])).save(folder)
    else:
        info = DialogInfo(**common, analyse=SETTINGS.analyse, feature_width=feature_width)
        DialogTransformer.untrained(info).save(folder)
        write_answer_bank(folder, TRAINING_DIALOGS, PUBLISHED_BANK_FILE)
    return folder


@pytest.fixture(scope="session")
def untrained():
    return save_untrained


@pytest.fixture(scope="session")
def resolver_folder(tmp_path_factory):
    # With so low a threshold even an untrained model links pronouns, which gives the offsets work.
    return save_untrained(tmp_path_factory.mktemp("resolver"), "coref", link_threshold=0.02)


@pytest.fixture(scope="session")
def ranker_folder(tmp_path_factory):
    return save_untrained(tmp_path_factory.mktemp("ranker"), "dialog", DETR_WIDTH, without_picture="text")


@pytest.fixture(scope="session")
def cat_photo(tmp_path_factory):
    from PIL import Image
    from skimage import data

    path = tmp_path_factory.mktemp("photo") / "le chât.jpg"
    Image.fromarray(data.chelsea()).save(path)
    return path
