import pytest
import torch

from tests.models.dialog.ranking import TEXTS
from tests.models.tiny import POSITIONS, SETTINGS, save_tiny_bert, tiny_settings
from viscoref.core.model_info import DialogInfo
from viscoref.corpora.strings import FreshStrings
from viscoref.english.lexicon import LexiconAnalyser
from viscoref.models.dialog.transformer import DialogTransformer
from viscoref.models.dialog.utterances import SubwordCache


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = save_tiny_bert(tmp_path_factory.mktemp("bert"))
    defaults = {"max_positions": POSITIONS, "options_per_round": 4, "mask_share": 0.4}
    defaults |= dict.fromkeys(("tag_embedding", "sentence_embedding"), True)
    defaults |= dict.fromkeys(("word_loss_weight", "region_loss_weight", "tag_loss_weight"), 1.0)

    def build(**changes):
        settings = tiny_settings(SETTINGS.train_dialog, folder, **defaults | changes)
        info = DialogInfo(
            synthetic=True,
            detect=SETTINGS.detect,
            analyse=SETTINGS.analyse,
            settings=settings,
            feature_width=8,
        )
        torch.manual_seed(0)
        model = DialogTransformer.untrained(info).eval()
        torch.nn.init.normal_(model.tag_embedding.weight, std=0.3)
        return model

    return build


@pytest.fixture(scope="module")
def model(build):
    return build()


@pytest.fixture(scope="module")
def strings():
    return FreshStrings(TEXTS, LexiconAnalyser())


@pytest.fixture(scope="module")
def cache(model, strings):
    return SubwordCache(model.tokenizer, strings)
