from collections import Counter

import pytest

from tests.corpora import samples
from tests.workspaces import folder_workspace, run_stages
from viscoref.core.errors import InputError
from viscoref.corpora.records import Dialog, Round, string_id
from viscoref.corpora.tables import DIALOGS
from viscoref.pipelines.data.option_pool import OptionPool
from viscoref.pipelines.training.order import shuffled_index


def dialog(number):
    return Dialog(
        str(number),
        f"picture {number}",
        [
            Round(f"what color is the thing{number}", f"colour {number}"),
            Round(f"how many things{number} are there", f"count {number}"),
            Round("anything else", f"common {number % 30}"),
        ],
    )


DIALOGS_120 = [dialog(number) for number in range(120)]


def test_options_follow_the_recipe():
    (completed,) = OptionPool(DIALOGS_120).complete([dialog(500)], seed=0)
    round_ = completed.rounds[0]
    assert len(set(round_.options)) == 100
    assert round_.options[round_.true_option] == string_id("colour 500")
    kinds = {string_id(one.answer): one.answer.split()[0] for found in DIALOGS_120 for one in found.rounds}
    drawn = Counter(kinds[option] for option in round_.options if option != string_id("colour 500"))
    assert drawn["colour"] >= 50 and drawn["common"] == 30 and drawn["count"] > 0


def test_options_depend_on_the_seed_and_not_on_other_dialogs():
    pool = OptionPool(DIALOGS_120)
    together = pool.complete(DIALOGS_120[:20], seed=0)
    assert OptionPool(DIALOGS_120).complete([dialog(7)], seed=0) == [together[7]]
    assert pool.complete([dialog(7)], seed=1) != [together[7]]
    assert pool.complete(together, seed=1) == together
    assert len({one.rounds[0].true_option for one in together}) > 10


def test_too_few_answers_are_refused():
    with pytest.raises(InputError, match="30 distinct answers, too few"):
        OptionPool(DIALOGS_120[:10]).complete(DIALOGS_120[:1], seed=0)


def test_evaluation_and_holdout_dialogs_reach_neither_training_nor_its_options(tmp_path):
    workspace = folder_workspace(tmp_path, options={"holdout_dialogs": 5})
    own = [
        {"caption": one.caption, "turns": one.turns, "picture": f"{1000 + int(one.picture)}.jpg"}
        for one in DIALOGS_120
    ]
    same_picture = {"caption": "other words", "turns": ["a question", "a leak"], "picture": "7"}
    same_words = {"caption": "A street", "turns": ["Is the café open?", "answer 5"], "picture": "other.jpg"}
    samples.save_lines(workspace.data / "dialogs.jsonl", [*own, same_picture, same_words])
    samples.save_json(workspace.data / "visdial_1.0_val.json", samples.visdial())
    summary = run_stages(workspace, "acquire", "ingest", "options")
    assert (summary["train"], summary["holdout"], summary["left_out"]) == (115, 5, {"in_evaluation": 2})

    train, holdout = (
        list(DIALOGS.read_folder(workspace.output("options") / name)) for name in ("train", "holdout")
    )
    assert not {one.picture for one in train} & {one.picture for one in holdout}
    rounds = [round_ for one in train for round_ in one.rounds]
    assert {option for one in rounds for option in one.options} <= {string_id(one.answer) for one in rounds}


def test_the_cap_takes_visdials_dialogs_and_never_the_users_own(tmp_path):
    workspace = folder_workspace(tmp_path, options={"holdout_dialogs": 1, "max_train_dialogs": 10})
    own = [
        {"caption": one.caption, "turns": one.turns, "picture": f"own{one.picture}.jpg"}
        for one in DIALOGS_120
    ]
    samples.save_lines(workspace.data / "dialogs.jsonl", own)
    official = samples.visdial()
    official["data"]["dialogs"] = [
        official["data"]["dialogs"][0] | {"image_id": number, "caption": "a" * number}
        for number in range(1, 41)
    ]
    samples.save_json(workspace.data / "visdial_1.0_train.json", official)
    summary = run_stages(workspace, "acquire", "ingest", "options")
    train, holdout = (
        Counter(one.picture.isdigit() for one in DIALOGS.read_folder(workspace.output("options") / name))
        for name in ("train", "holdout")
    )
    assert (train[False] + holdout[False], train[True]) == (120, 10)
    assert summary["left_out"]["over_the_cap"] == 30 - holdout[True]


def test_each_epoch_has_every_row_once_in_a_new_order():
    sizes = (5, 1, *[3] * 18)
    epochs = [[shuffled_index(start + offset, sizes, 0) for offset in range(60)] for start in (0, 60)]
    rows = [(shard, row) for shard, size in enumerate(sizes) for row in range(size)]
    assert sorted(epochs[0]) == sorted(epochs[1]) == rows
    assert epochs[0] != epochs[1]
