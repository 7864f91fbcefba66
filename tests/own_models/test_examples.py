import shutil
import sys
from collections import Counter
from types import SimpleNamespace

import pytest
import torch

import viscoref
from tests.models.coref.resolving import NEGATIVES, made_up, sample_dialogs
from tests.models.dialog.ranking import ANSWERS, DIALOG, OPTIONS, PICTURE, QUESTIONS, TEXTS
from tests.own_models.manual import EXAMPLES, ranker_info, resolver_info
from viscoref.core.errors import InputError, SettingsError, ViscorefError
from viscoref.corpora.records import Pronoun, PronounType
from viscoref.corpora.strings import FreshStrings
from viscoref.corpora.tables import DIALOGS
from viscoref.english.lexicon import LexiconAnalyser
from viscoref.models.coref.decoding import predict
from viscoref.models.coref.inputs import build_input
from viscoref.models.coref.own import OwnResolver
from viscoref.models.coref.targets import vispro_labels
from viscoref.models.dialog.interface import Example
from viscoref.models.dialog.own import OwnRanker
from viscoref.models.dialog.systems import load_ranker
from viscoref.pipelines.data.coref_data import CorefData
from viscoref.pipelines.data.ranker_inputs import RankerInputs
from viscoref.pipelines.evaluation.resolver_jobs import links_job, saved_resolver
from viscoref.pipelines.runtime.addresses import Address
from viscoref.pipelines.runtime.jobs import run_jobs
from viscoref.pipelines.runtime.storage import Storage
from viscoref.pipelines.training.coref import CorefTask
from viscoref.pipelines.training.dialog import DialogTask
from viscoref.pipelines.training.loop import Learner
from viscoref.pipelines.training.task import Rank

STRINGS = FreshStrings(TEXTS, LexiconAnalyser())


def fitted(task, folder):
    learner = Learner(task, Rank(), torch.device("cpu"))
    learner.fit(lambda: None, lambda _: learner.model.save(folder))
    return learner.curve[-1]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    sys.modules.pop(path.stem, None)
    shutil.rmtree(path.parent / "__pycache__", ignore_errors=True)


def coref_task(workspace, dialogs):
    data = CorefData(vispro=dialogs, vd_ref=[], val=dialogs, left_out=Counter(), excluded=set())
    return CorefTask(resolver_info(workspace), data)


def test_each_example_is_short():
    assert [len(source.splitlines()) < 60 for source in EXAMPLES.values()] == [True, True]


def test_the_manuals_ranker_learns_and_answers(workspace, tmp_path, monkeypatch):
    regions = {"7": SimpleNamespace(**vars(PICTURE), view=None)}
    monkeypatch.setattr(DialogTask, "_inputs_of", lambda _, model: RankerInputs(model, STRINGS, regions))
    for split in ("train", "holdout"):
        DIALOGS.write(tmp_path / split / "dialogs.parquet", [DIALOG])
    task = DialogTask(ranker_info(workspace), *[tmp_path] * 3, [])
    assert fitted(task, tmp_path / "model")["val/mrr"] > 50
    dialog = viscoref.Dialog([f"Q: {QUESTIONS[0]}?"], caption=DIALOG.caption, options=["the dog is 3", "yes"])
    assert viscoref.Ranker(tmp_path / "model").answer(dialog).answers[0].text == "yes"


def test_the_manuals_resolver_learns_and_resolves(workspace, tmp_path):
    phrases = [(0, 1), (3, 4)]
    pronouns = [
        Pronoun(word, PronounType.LISTED, phrases, [one], True)
        for word, one in zip((7, 11), phrases, strict=True)
    ]
    turns = ["the man with the tail .", "is he wet ?", "yes it is ."]
    labelled = made_up("1", *turns, phrases=phrases, pronouns=pronouns)
    point = fitted(coref_task(workspace, [labelled]), tmp_path / "model")
    assert (point["val/pool/f1"], point["val/caption/f1"]) == (100, 100)
    dialog = viscoref.Dialog(["Q: Is he wet?", "A: Yes it is."], caption="The man with the tail.")
    found = viscoref.Resolver(tmp_path / "model").resolve(dialog).pronouns
    assert [[one.text for one in pronoun.antecedents] for pronoun in found] == [["The man"], ["the tail"]]


@pytest.mark.slow
def test_an_actor_gets_the_code_and_gives_this_processs_links(workspace, tmp_path, monkeypatch):
    info, dialogs = resolver_info(workspace), sample_dialogs(tmp_path)
    OwnResolver.untrained(info).save(tmp_path / "model")
    model, jobs = saved_resolver(tmp_path / "model", info), {"links": links_job(dialogs, "pool")}
    here = run_jobs(model, jobs, Storage.at(tmp_path / "here"))
    assert any(one.predicted_clusters for one in here["links"])
    monkeypatch.setenv("VISCOREF_WORKERS", "1")
    assert run_jobs(model, jobs, Storage.at(tmp_path / "there")) == here


@pytest.mark.parametrize("protocol", ["pool", "caption"])
def test_a_dialog_without_pronouns_is_no_trouble_to_the_manuals_resolver(workspace, protocol):
    model, dialog = OwnResolver.untrained(resolver_info(workspace)), made_up("1", "the tail", "yes")
    batch = model.training_batch([(build_input(dialog, protocol, NEGATIVES, 0), vispro_labels(dialog))])
    assert model(batch)["own"] == 0 and predict(model, [dialog], protocol)[0].predicted_clusters == []


def test_a_ranker_is_not_shown_which_option_is_true(workspace):
    model = OwnRanker.untrained(ranker_info(workspace))
    model.start_training([], dict)
    cache = model.subword_cache(STRINGS)
    batch = model.training_batch([Example(DIALOG, None, seed) for seed in range(3)], cache)
    places = [int(target.argmax()) for target in batch.targets]
    assert [one.options[place] for one, place in zip(batch.rounds, places, strict=True)] == ANSWERS[:3] * 3
    assert len(set(places)) > 3
    seen = []
    model.own.register_forward_pre_hook(lambda _, given: seen.append([one.history for one in given[0]]))
    model.score_options(cache, DIALOG, None, {0: OPTIONS, 1: OPTIONS})
    assert seen == [[[]], [[(QUESTIONS[0], ANSWERS[0])]]]


@pytest.mark.parametrize("protocol", ["pool", "caption"])
def test_a_resolver_that_returns_its_targets_predicts_the_labels(workspace, tmp_path, protocol):
    model, [dialog, *_] = OwnResolver.untrained(resolver_info(workspace)), sample_dialogs(tmp_path)
    batch = model.training_batch([(build_input(dialog, protocol, NEGATIVES, 0), vispro_labels(dialog))])
    [given], [targets] = batch.dialogs, batch.targets
    assert [[given.words[start:end] for start, end in one] for one in targets.values()] == [
        [["a", "dog"]],
        [],
    ]
    assert len(given.pool) == (30 if protocol == "pool" else 0) and not given.objects

    def oracle(dialogs):
        [one] = dialogs
        found = [phrase for phrase in one.pool + one.phrases if one.words[slice(*phrase)] == ["a", "dog"]]
        return [{one.pronouns[0]: {found[0]: 0.9}, one.pronouns[1]: {found[0]: 0.1}}]

    model.own.forward = oracle
    assert predict(model, [dialog], protocol)[0].predicted_clusters == [[(3, 4), (7, 7)]]


@pytest.mark.parametrize(
    ("links", "cause"),
    [
        ([], "for each dialog"),
        ([[1, 2]], "for each dialog"),
        ([{0: {}}], "word 0 is not one of its pronouns"),
        ([{7: {(9, 10): 1}}], "nor in a turn before word 7"),
        ([{7: {(4, 7): 1}}], "nor in a turn before word 7"),
        ([{7: {(3, 5): 2.5}}], "2.5 is no probability"),
    ],
)
def test_impossible_links_are_refused(workspace, tmp_path, links, cause):
    model = OwnResolver.untrained(resolver_info(workspace))
    model.own.forward = lambda _: links
    with pytest.raises(ViscorefError, match=f"my_resolver:MyResolver: forward must return.*{cause}"):
        predict(model, sample_dialogs(tmp_path)[:1], "caption")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (
            "class MyRanker",
            "class Other",
            "my_ranker.py has no class MyRanker that is a viscoref.RankerModel",
        ),
        ("import torch", "import no_such_library", r"my_ranker.py, line 1: ModuleNotFoundError"),
        ("import torch", "import torch(", r"SyntaxError: .*my_ranker.py, line 1"),
        ('["width"]', '["widht"]', r"my_ranker.py, line 10: KeyError: 'widht'"),
        ("def forward", "def froward", "abstract method '?forward"),
        ("return scores", "return [one[1:] for one in scores]", "one finite score an option"),
        ("return scores", "scores.clear()", "one finite score an option"),
    ],
)
def test_a_slip_in_the_code_gets_one_line_that_finds_it(workspace, old, new, cause):
    edit(workspace.root / "my_ranker.py", old, new)
    with pytest.raises(ViscorefError, match=cause) as raised:
        RankerInputs(OwnRanker.untrained(ranker_info(workspace)), STRINGS, None).scores(DIALOG, {0: OPTIONS})
    assert "\n" not in str(raised.value)


def test_a_missing_module_and_weights_that_no_longer_fit_are_named(workspace, tmp_path):
    OwnRanker.untrained(ranker_info(workspace)).save(tmp_path / "model")
    edit(workspace.root / "my_ranker.py", "self.context", "self.question")
    with pytest.raises(InputError, match="don't fit the layers that my_ranker:MyRanker has now"):
        load_ranker(tmp_path / "model")
    del sys.modules["my_ranker"]
    (workspace.root / "my_ranker.py").unlink()
    with pytest.raises(SettingsError, match=r"put my_ranker\.py in the workspace"):
        load_ranker(tmp_path / "model")


def test_a_worker_on_another_machine_gets_the_code(workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (workspace.root / "my_layers").mkdir()
    (workspace.root / "my_layers" / "sizes.py").write_text("HIDDEN = 5\n")
    edit(
        workspace.root / "my_resolver.py",
        "import viscoref",
        "import viscoref\nfrom my_layers.sizes import HIDDEN",
    )
    edit(workspace.root / "my_resolver.py", "64", "HIDDEN")
    machine = ["driver"]
    task = coref_task(workspace, sample_dialogs(tmp_path)).shared_by(
        lambda path: Address.shared(path, Storage.at(tmp_path / "storage"), lambda: machine[0])
    )
    machine[0] = "worker"
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(workspace.root)
    assert task.build_model().own.scorer[0].out_features == 5
