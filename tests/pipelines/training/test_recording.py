from collections import Counter

import pytest

from tests.models.tiny import SETTINGS
from viscoref.core.errors import InputError
from viscoref.corpora.chats import chat_dialog
from viscoref.corpora.detokenising import from_clusters
from viscoref.corpora.documents import Document
from viscoref.corpora.trained_on import TRAINED_ON_FILE, TrainedOn
from viscoref.pipelines.data.coref_data import CorefData
from viscoref.pipelines.training.recording import record_training
from viscoref.pipelines.training.text_mixture import TextMixture

CHATS = [
    chat_dialog(Document(str(number), [[f"Door{number}", "and", "it"]], None, [[(0, 0), (2, 2)]]))
    for number in range(40)
]


def recorded(folder, data, **changes):
    settings = SETTINGS.train_coref.model_copy(update=changes)
    record_training(folder, CorefData([], [], CHATS[-1:], Counter(), set(), **data), settings)
    return [one.key for one in CHATS if one in TrainedOn.saved(folder)]


def test_the_record_has_the_ancestors_dialogs_and_the_models_own_but_no_text(tmp_path):
    data = {
        "chats": [(CHATS[0], [])],
        "model_labelled": [CHATS[1]],
        "learnt_earlier": TrainedOn.of([CHATS[2]]),
    }
    assert recorded(tmp_path, data, pointer_share=0.0) == ["0", "1", "2"]
    assert from_clusters(CHATS[0], True) in TrainedOn.saved(tmp_path)
    content = (tmp_path / TRAINED_ON_FILE).read_text().lower()
    assert "door" not in content and len(content) < 100


def test_a_pointer_records_the_texts_that_it_drew(tmp_path):
    texts, shares = {"own": [from_clusters(one, True) for one in CHATS]}, {"own": 1.0}
    found = recorded(
        tmp_path, {"texts": texts}, pointer_share=1.0, corpora=shares, steps=3, batch_size=4, seed=5
    )
    assert set(found) == {TextMixture(texts, shares, 5).at(position).key for position in range(12)}
    assert len(found) == 12


def test_a_model_without_a_record_leaves_nothing_out_and_a_later_format_is_refused(tmp_path):
    assert TrainedOn.saved(tmp_path).others(CHATS) == CHATS
    (tmp_path / TRAINED_ON_FILE).write_text('{"format": 2, "hashes": ""}')
    with pytest.raises(InputError, match="later viscoref"):
        TrainedOn.saved(tmp_path)
