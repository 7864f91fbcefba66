import shutil
from pathlib import Path

import pytest
import torch
from transformers import BertConfig, BertModel, BertTokenizer

from tests.survey.simulated import records_in, rows_of, save, turns, write_visdial
from viscoref import ViscorefError
from viscoref.core.model_info import CorefInfo
from viscoref.core.params import load_settings
from viscoref.corpora.data_files import recognise
from viscoref.corpora.records import PronounType
from viscoref.corpora.tables import COREF_DIALOGS
from viscoref.corpora.vispro import read_vispro, read_whole_vispro
from viscoref.models.coref.fine_tuned import VisCoref
from viscoref.models.coref.referents import Referent
from viscoref.pipelines.data.ingest import Ingest
from viscoref.pipelines.runtime.addresses import Address
from viscoref.survey.dialogs import Answer, SurveyDialog
from viscoref.survey.keys import read_keys
from viscoref.survey.model_labels import Labeller, _answer


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """The real network on a tiny encoder, untrained."""
    torch.manual_seed(0)
    settings = load_settings(Path(__file__).parents[2] / "params.yaml")
    words = sorted({word for number in range(8) for turn in turns(number) for word in turn.split()})
    vocabulary = {
        word: index for index, word in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words])
    }
    config = BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
    )
    info = CorefInfo(synthetic=True, detect=settings.detect, settings=settings.train_coref, negatives=[])
    folder = tmp_path_factory.mktemp("model")
    VisCoref(info, BertModel(config), BertTokenizer(vocab=vocabulary)).save(folder)
    return folder


def test_the_least_certain_dialogs_come_first(viscoref, model, tmp_path):
    dialogs = write_visdial(tmp_path / "dialogs.json", 8)
    viscoref("survey", dialogs, "--uncertain-first", "--model", model, "--dialogs", 5)
    viscoref("survey", dialogs)
    labeller, asked = Labeller(model), read_keys(Path("surveys")).real_dialogs()
    confidences = [labeller.label(dialog, None).confidence for dialog in asked]
    assert confidences[:5] == sorted(confidences)[:5]
    assert [dialog.picture for dialog in asked[:5]] != list("12345")


def test_a_draft_is_marked_and_is_training_data_only(viscoref, model, tmp_path):
    draft = Path(
        viscoref("survey", write_visdial(tmp_path / "dialogs.json"), "--draft", "--model", model)["draft"]
    )
    assert [record["label_source"] for record in records_in(draft)] == ["model"] * 6
    assert [len(dialog.pronouns) for dialog in read_vispro(draft, labelled=True)] == [4] * 6

    def ingest(path):
        return Ingest(1)((recognise(path), Address(path)), tmp_path / "ingested")

    assert recognise(draft).split == "train"
    assert sum(ingest(draft).values()) == 6

    with pytest.raises(ViscorefError, match="model-labelled"):
        read_whole_vispro(draft, labelled=True)
    for split in ("val", "test"):
        with pytest.raises(ViscorefError, match="model-labelled"):
            ingest(shutil.copy(draft, Path(f"{split}.vispro.renamed.jsonlines")))


def test_workers_labels_are_read_before_a_draft_of_the_same_dialogs(viscoref, model, tmp_path):
    draft = viscoref("survey", write_visdial(tmp_path / "dialogs.json"), "--draft", "--model", model)["draft"]
    save(Path("surveys/answers/ann.csv"), rows_of(read_keys(Path("surveys")), "ann"))
    train = Path(viscoref("adjudicate", "--out", "data", "--min-answers", 1)["files"][0])
    for path in (Path(draft), train):
        Ingest(0)((recognise(path), Address(path)), tmp_path / "ingested")
    by_workers = read_whole_vispro(train, labelled=True)
    assert list(COREF_DIALOGS.read_folder(tmp_path / "ingested/coref/train"))[: len(by_workers)] == by_workers
    assert by_workers[0] not in read_vispro(Path(draft), labelled=True)


def test_the_models_phrases_become_the_surveys():
    sentences = [["a", "man", "'s", "dog", "runs", "."], ["is", "it", "old", "?"]]
    dialog = SurveyDialog("d", "1", sentences, [(0, 2), (3, 3)])

    def answer(kind, *phrases):
        return _answer(dialog, Referent(7, kind, list(phrases), None, 1.0))

    assert answer(PronounType.LISTED, (0, 3)) == Answer(PronounType.LISTED, frozenset([(3, 3)]))
    assert answer(PronounType.LISTED, (4, 4)) == Answer(PronounType.UNLISTED)
    assert answer(PronounType.NON_REFERENTIAL) == Answer(PronounType.NON_REFERENTIAL)
