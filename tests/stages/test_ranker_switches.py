"""Fine-tuning on dense labels, and reading the resolver's antecedents."""

import re
import shutil
from dataclasses import replace

import pytest
import torch

from tests.api.workspaces import twin_of
from tests.models.tiny import save_tiny_bert, tiny_settings
from tests.workspaces import change, folder_workspace, run_stages
from viscoref.core.errors import InputError
from viscoref.core.files import read_json, write_json
from viscoref.core.model_info import DialogInfo, read_info
from viscoref.corpora.strings import StoredStrings
from viscoref.corpora.tables import COREF_DIALOGS
from viscoref.models.dialog.ranking import score_options
from viscoref.models.dialog.systems import load_ranker
from viscoref.models.dialog.transformer import DialogTransformer
from viscoref.pipelines.data.coref_data import load_coref_data
from viscoref.pipelines.data.dense_labels import load_dense_labels
from viscoref.pipelines.data.region_store import RegionStore
from viscoref.pipelines.evaluation.scoring import ranking_dialogs
from viscoref.pipelines.training.dialog import DialogTask
from viscoref.pipelines.training.loop import Learner
from viscoref.pipelines.training.task import Rank
from viscoref.stages import train_dialog


@pytest.fixture
def info(tiny_run, tmp_path):
    demo, encoder = (
        read_info(tiny_run.output("train_dialog", "main"), DialogInfo),
        save_tiny_bert(tmp_path / "bert"),
    )

    def changed(**changes):
        settings = tiny_settings(demo.settings, encoder, max_positions=128, precision="float32", **changes)
        return demo.model_copy(update={"settings": settings, "feature_width": None})

    return changed


def test_dense_steps_fit_the_grades_and_are_judged_on_other_rounds(tiny_run, info, tmp_path):
    # The demo's val files play the official train files, which have options and grades.
    workspace, demo = (
        folder_workspace(tmp_path / "w", options={"holdout_dialogs": 1}),
        tiny_run.output("acquire") / "demo",
    )
    file = read_json(demo / "visdial_1.0_val.json")
    del file["data"]["dialogs"][5:]
    write_json(workspace.data / "visdial_1.0_train.json", file)
    shutil.copy(
        demo / "visdial_1.0_val_dense_annotations.json",
        workspace.data / "visdial_1.0_train_dense_sample.json",
    )
    run_stages(workspace, "acquire", "ingest", "analyse", "options")
    dense = load_dense_labels(workspace.output("options"))
    assert (len(dense.train), len(dense.holdout)) == (3, 1) and dense.holdout[0] not in dense.train

    def ndcg_on_the_trained_rounds(dense_steps):
        task = DialogTask(
            info(
                steps=61, dense_steps=dense_steps, batch_size=1, learning_rate=0.01, head_learning_rate=0.01
            ),
            *map(workspace.output, ("options", "analyse")),
            tiny_run.output("detect"),
            [],
            replace(dense, holdout=dense.train),
        )
        learner = Learner(task, Rank(), torch.device("cpu"))
        learner.fit(lambda: None, lambda point: None)
        return learner.curve[-1][f"val/{task.criterion}"]

    assert ndcg_on_the_trained_rounds(60) > ndcg_on_the_trained_rounds(0) + 10


def test_picture_dropout_hides_its_share_of_the_pictures_and_changes_nothing_else(tiny_run, monkeypatch):
    trained = tiny_run.output("train_dialog", "main")
    main, model = read_info(trained, DialogInfo), load_ranker(trained)
    monkeypatch.setattr(model, "training_batch", lambda examples, cache: examples)

    def examples(share):
        settings = main.settings.model_copy(update={"picture_dropout": share})
        task = DialogTask(
            main.model_copy(update={"settings": settings}),
            *map(tiny_run.output, ("options", "analyse", "detect")),
            [],
        )
        return task.batch(model, 0, range(1200))

    whole, thinned = examples(0), examples(0.25)
    assert [(one.dialog, one.seed) for one in whole] == [(one.dialog, one.seed) for one in thinned]
    before, after = (sum(one.picture is not None for one in some) for some in (whole, thinned))
    assert after / before == pytest.approx(0.75, abs=0.12)


def test_dense_steps_without_grades_are_refused(tiny_run):
    with pytest.raises(InputError, match="set dense_steps to 0"):
        load_dense_labels(tiny_run.output("options"))


def test_antecedents_reach_the_question_travel_with_the_model_and_leak_no_answer(tiny_run, info, tmp_path):
    resolver = shutil.copytree(tiny_run.output("train_coref", "main"), tmp_path / "resolver")
    DialogTransformer.untrained(info(resolver=str(resolver))).save(tmp_path / "ranker")
    shutil.rmtree(resolver)
    model, strings = load_ranker(tmp_path / "ranker"), StoredStrings(tiny_run.output("analyse"))
    dialog, number = next(
        (one, number)
        for one in ranking_dialogs(tiny_run.output("options"))
        for number in range(1, 9)
        if model.antecedents(one, number)
    )
    # The resolver's words are tokens, with spaces and closing marks of their own.
    earlier = re.sub(r"\W", "", "".join([dialog.caption, *dialog.turns[: 2 * number + 1]]))
    assert all(re.sub(r"\W", "", one) in earlier for one in model.antecedents(dialog, number).split(", "))

    def scores(dialog):
        options = {number: dialog.rounds[number].options}
        return score_options(model, model.subword_cache(strings), dialog, None, options)[number]

    expected = pytest.approx(scores(dialog), abs=1e-5)
    unanswered = [*dialog.rounds[:number], replace(dialog.rounds[number], answer=None)]
    assert scores(replace(dialog, rounds=unanswered)) == expected
    model.antecedents = None
    assert scores(dialog) != expected


def test_a_resolver_that_is_not_there_is_refused(tmp_path):
    folder_workspace(tmp_path)
    with pytest.raises(InputError, match="run `viscoref run train_coref` first"):
        train_dialog.run(change(tmp_path), "with_resolver")


def test_a_resolver_may_not_have_learnt_from_the_rankers_evaluation(tiny_run, tmp_path):
    workspace = twin_of(tiny_run, tmp_path / "twin")
    ingested = workspace.output("ingest")
    shutil.copytree(tiny_run.output("train_coref"), workspace.output("train_coref"), dirs_exist_ok=True)
    shard = next((ingested / "coref" / "train").iterdir())
    first, *others = COREF_DIALOGS.read(shard)
    picture = ranking_dialogs(workspace.output("options"))[0].picture
    COREF_DIALOGS.write(shard, [replace(first, picture=picture), *others])
    for path in (ingested / "coref").glob("[vt][ae]*/*"):  # so that VisPro's own splits don't keep it out
        COREF_DIALOGS.write(path, [one for one in COREF_DIALOGS.read(path) if one.picture != picture])
    with pytest.raises(InputError, match="1 of the resolver's training dialogs"):
        train_dialog.run(workspace, "with_resolver")

    def kept_out(switch):
        settings = workspace.settings.train_coref.model_copy(update={"keep_out_visdial": switch})
        store = RegionStore(tiny_run.output("detect"))
        return load_coref_data(ingested, tiny_run.output("analyse"), store, settings).left_out[
            "in_evaluation"
        ]

    assert (kept_out(False), kept_out(True)) == (0, 1)
