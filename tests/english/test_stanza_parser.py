"""The real library on tiny models, which Stanza's own trainers fit to the trees below."""

import functools
import hashlib
import json
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import stanza
import torch
from stanza.models import constituency_parser, tagger
from stanza.models.common.foundation_cache import FoundationCache
from stanza.models.common.pretrain import Pretrain, PretrainedWordVocab
from stanza.models.common.utils import set_random_seed
from stanza.models.constituency import parser_training
from stanza.models.constituency.tree_reader import read_trees
from stanza.pipeline.constituency_processor import ConstituencyProcessor

from tests.corpora import samples
from tests.workspaces import change, folder_workspace, run_stages
from viscoref.core.errors import DownloadError, InputError, SettingsError
from viscoref.core.files import folder_digest
from viscoref.core.settings import AnalyseSettings
from viscoref.corpora.strings import FreshStrings
from viscoref.corpora.tables import ANALYSES
from viscoref.english import stanza_parser
from viscoref.english.analysis import Analysis
from viscoref.english.backends import fetch_analyser, load_analyser
from viscoref.english.stanza_parser import lowest_noun_phrases
from viscoref.english.tokens import tokenise

TREES = """
(ROOT (S (NP (DT the) (NN dog)) (VP (VBZ sees) (NP (DT a) (NN ball)))))
(ROOT (S (NP (PRP it)) (VP (VBZ 's) (NP (DT a) (NN dog)))))
(ROOT (S (NP (PRP he)) (VP (VBZ sees) (NP (NP (DT a) (NN ball)) (PP (IN on) (NP (DT the) (NN grass)))))))
(ROOT (S (NP (DT a) (NN dog)) (VP (VBZ sees) (NP (PRP it)))))
"""
TAGGER = """--lang en --shorthand en_tiny --cpu --no_char --hidden_dim 16 --num_layers 1 --word_emb_dim 8
    --transformed_dim 8 --tag_emb_dim 4 --deep_biaff_hidden_dim 16 --composite_deep_biaff_hidden_dim 8
    --dropout 0 --word_dropout 0 --lr 0.03 --max_steps 60 --eval_interval 60 --augment_nopunct 0"""
PARSER = """--no_retag --lang en --shorthand en_tiny --cpu --seed 0 --no_multistage --no_checkpoint
    --hidden_size 32 --num_lstm_layers 1 --num_output_layers 2 --delta_embedding_dim 8 --optim adamw
    --learning_rate 0.01 --train_batch_size 4
    --word_dropout 0 --predict_dropout 0 --lstm_input_dropout 0 --lstm_layer_dropout 0"""


def conllu(tree):
    rows = [
        f"{number}\t{leaf.children[0].label}\t_\tX\t{leaf.label}\t_\t{number - 1}\tdep\t_\t_\n"
        for number, leaf in enumerate(tree.yield_preterminals(), 1)
    ]
    return "".join(rows) + "\n"


def train_parser(trees, options):
    """The trainer's own steps, without its outer loop, which scores each epoch in Java."""
    args = constituency_parser.parse_args(options)
    set_random_seed(0)
    trainer, sequences, _, _ = parser_training.build_trainer(args, trees, trees, [], FoundationCache(), None)
    targets = {step: torch.tensor([index]) for index, step in enumerate(trainer.model.transitions)}
    data = parser_training.compose_train_data(trees, sequences) * 60
    loss = torch.nn.CrossEntropyLoss(reduction="sum")
    parser_training.train_model_one_epoch(1, trainer, targets, lambda logits: logits, loss, data, None, args)
    return trainer


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    work, folder = tmp_path_factory.mktemp("training"), tmp_path_factory.mktemp("stanza modèles")
    files = {
        kind: folder / "en" / kind / "tiny.pt" for kind in ("tokenize", "pretrain", "pos", "constituency")
    }
    for file in files.values():
        file.parent.mkdir(parents=True)
    files["tokenize"].write_text("never read")
    trees = read_trees(TREES)
    vocabulary = PretrainedWordVocab(sorted({word for tree in trees for word in tree.leaf_labels()}))
    vectors = torch.randn(len(vocabulary), 8, generator=torch.Generator().manual_seed(0))
    Pretrain(vocab=vocabulary, emb=vectors).save(str(files["pretrain"]))
    common = ["--wordvec_pretrain_file", str(files["pretrain"]), "--save_name", "tiny.pt"]
    tagged = work / "tagged.conllu"
    tagged.write_text("".join(map(conllu, trees)))
    paths = ["--train_file", tagged, "--eval_file", tagged, "--save_dir", files["pos"].parent]
    tagger.main([*TAGGER.split(), *common, *map(str, paths)])
    train_parser(trees, [*PARSER.split(), *common]).save(str(files["constituency"]), False)

    english = {kind: {"tiny": {"md5": hashlib.md5(f.read_bytes()).hexdigest()}} for kind, f in files.items()}
    for kind in ("pos", "constituency"):
        english[kind]["tiny"]["dependencies"] = [{"model": "pretrain", "package": "tiny"}]
    english["packages"] = {"default": dict.fromkeys(("tokenize", "pos", "constituency"), "tiny")}
    (folder / "resources.json").write_text(json.dumps({"en": english}))
    return folder


def settings(folder):
    return AnalyseSettings(backend="stanza", stanza_folder=folder and str(folder))


@pytest.fixture(scope="module")
def analyser(models):
    fetch_analyser(settings(models))
    return load_analyser(settings(models))


def test_tags_and_lowest_phrases_come_from_the_models(analyser):
    nested, clitic = analyser.analyse(["he sees a ball on the grass", "  it\u2019s a dog"])
    assert nested.tags == ["PRP", "VBZ", "DT", "NN", "IN", "DT", "NN"]
    assert nested.phrases == [(2, 3), (5, 6)]
    assert clitic == Analysis([(2, 4), (4, 6), (7, 8), (9, 12)], ["PRP", "VBZ", "DT", "NN"], [(2, 3)])


def test_order_survives_batches_and_empty_texts(analyser, monkeypatch):
    texts = ["", " \n", "it's a dog", "", "he sees a ball on the grass", "the dog sees a ball", ""]
    alone = [analyser.analyse([text])[0] for text in texts]
    assert alone[0] == alone[1] == Analysis([], [], [])
    assert analyser.analyse(texts) == alone
    monkeypatch.setattr(stanza_parser, "_TEXTS_PER_BATCH", 2)
    assert analyser.analyse(texts) == alone
    assert analyser.analyse([]) == []


def test_odd_text_keeps_our_tokens(analyser):
    texts = ["(a dog) | _ #1 = x", "_", "犬 🐕 cafe\u0301\x00", "?", "a dog\non the grass"]
    for text, analysis in zip(texts, analyser.analyse(texts), strict=True):
        assert analysis.tokens == tokenise(text)
        assert len(analysis.tags) == len(analysis.tokens)
        assert all(isinstance(tag, str) for tag in analysis.tags)
        assert all(0 <= first <= last < len(analysis.tokens) for first, last in analysis.phrases)


def test_a_rankers_new_texts_get_the_same_tags_without_the_parser(analyser):
    text = "he sees a ball on the grass"
    (parsed,) = analyser.analyse([text])
    assert parsed.phrases
    assert FreshStrings({7: text}, analyser).lookup([7]) == [(text, Analysis(parsed.tokens, parsed.tags, []))]


def test_the_stage_parses_only_the_selected_and_the_labelled_dialogs(models, tmp_path, monkeypatch, capfd):
    def stored(text):
        rows = ANALYSES.read_folder(workspace.output("analyse"))
        return next((row["tags"], row["phrases"]) for row in rows if row["text"] == text)

    parse, parsed = ConstituencyProcessor.process, []
    monkeypatch.setattr(
        ConstituencyProcessor, "process", lambda *given: parsed.extend(given[1].sentences) or parse(*given)
    )
    monkeypatch.setenv("VISCOREF_GPUS", "0")
    monkeypatch.setattr(torch, "set_num_threads", lambda _: None)
    workspace = folder_workspace(
        tmp_path, analyse={"backend": "stanza", "stanza_folder": str(models)}, select={"min_pronouns": 1}
    )
    dialogs = [
        {"caption": "the dog sees a ball", "turns": ["it's a dog", "a ball"]},
        {"caption": "a dog sees the grass", "turns": ["the dog", "a ball"]},
    ]
    samples.save_lines(workspace.data / "dialogs.jsonl", dialogs)
    samples.save_lines(workspace.data / "vd-ref.jsonlines", [samples.vd_ref()])
    summary = run_stages(workspace, "acquire", "ingest", "analyse")
    assert len(parsed) == summary["parsed"] == summary["strings"] - 2
    assert stored("the dog sees a ball")[1] == [[0, 1], [3, 4]]
    assert stored("a dog sees the grass") == (["DT", "NN", "VBZ", "DT", "NN"], None)
    assert run_stages(workspace, "select")["selected"] == 1
    narrow = folder_digest(workspace.output("analyse"))

    wider = change(tmp_path, select={"min_pronouns": 0})
    with pytest.raises(InputError, match="add select to analyse's params"):
        run_stages(wider, "select")
    assert run_stages(wider, "analyse", "select")["selected"] == 2
    assert "(2 new)" in capfd.readouterr().err and stored("a dog sees the grass")[1] is not None
    run_stages(change(tmp_path, select={"min_pronouns": 1}), "analyse")
    assert folder_digest(workspace.output("analyse")) == narrow


def test_a_phrase_around_a_pronoun_phrase_is_not_lowest():
    (tree,) = read_trees("(ROOT (NP (NP (PRP It)) (CC and) (NP (NP (PRP$ its) (NN toy))) (NP (PRP you))))")
    assert lowest_noun_phrases(tree) == [(2, 3), (4, 4)]


@pytest.mark.parametrize("lost", ["resources.json", "en/constituency/tiny.pt", "en/pretrain/tiny.pt"])
@pytest.mark.parametrize("call", [fetch_analyser, load_analyser])
def test_a_named_folder_must_be_complete(models, tmp_path, lost, call):
    folder = shutil.copytree(models, tmp_path / "copy")
    (folder / lost).unlink()
    with pytest.raises(SettingsError, match=rf"no {lost}.*analyse\.stanza_folder"):
        call(settings(folder))


def test_a_damaged_model_gets_one_line(models, tmp_path):
    folder = shutil.copytree(models, tmp_path / "copy")
    model = folder / "en/pos/tiny.pt"
    model.write_bytes(model.read_bytes()[:500])
    with pytest.raises(SettingsError, match=r"^[^\n]*can't be loaded[^\n]*$"):
        load_analyser(settings(folder))


@pytest.fixture
def mirror(models, tmp_path, monkeypatch):
    """Stanza's real downloader, pointed at a loopback copy of the tiny models."""
    served = shutil.copytree(models, tmp_path / "served")
    (served / "resources.json").rename(served / "resources_tiny.json")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=served)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        url = f"http://127.0.0.1:{server.server_port}"
        place = {"resources_url": url, "resources_version": "tiny", "model_url": url + "/{lang}/{filename}"}
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(stanza, "download", functools.partial(stanza.download, **place))
        monkeypatch.setattr(stanza_parser.resources, "DEFAULT_MODEL_DIR", str(tmp_path / "default"))
        yield served
        server.shutdown()


def test_the_default_place_is_filled_once(mirror):
    fetch_analyser(settings(None))
    shutil.rmtree(mirror)
    fetch_analyser(settings(None))
    assert load_analyser(settings(None)).analyse(["the dog sees a ball"])[0].phrases == [(0, 1), (3, 4)]


@pytest.mark.parametrize("lost", ["resources_tiny.json", "en/pos/tiny.pt"])
def test_a_failed_download_names_the_ways_out_and_can_be_tried_again(mirror, lost):
    aside = (mirror / lost).rename(mirror / "aside")
    with pytest.raises(DownloadError, match=r"analyse\.stanza_folder.*lexicon"):
        fetch_analyser(settings(None))
    aside.rename(mirror / lost)
    fetch_analyser(settings(None))
    load_analyser(settings(None))
