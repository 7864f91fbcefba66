import csv

import pytest

from tests.cli.running import run_command
from tests.report.copies import add_seeds, add_variant, change_json, copy_of, set_params
from tests.workspaces import folder_workspace
from viscoref.core.files import read_json, write_json
from viscoref.report import published


@pytest.fixture
def root(tiny_run, tmp_path, monkeypatch):
    """The tiny run, with two resolvers of three seeds each. Its ranker has only its first seed."""
    root = copy_of(tiny_run, tmp_path / "copy")
    (root / "dvc.yaml").touch()
    monkeypatch.chdir(root)
    add_variant(root, "coref", "text_only")
    set_params(root, "run", coref=["main", "text_only"], seeds=3)
    add_seeds(root, "coref", "main", [-1, -2])
    add_seeds(root, "coref", "text_only", [-3, -6])
    return root


def test_json_has_means_spreads_differences_and_the_papers_rows(root, capsys):
    done = run_command(capsys, "compare", "--json", "--against", "text_only")
    pool, caption, ranking, resolved = done.json["tables"]
    assert [row["system"] for row in resolved["rows"]] == ["main", "text_only"] and not resolved["quoted"]
    assert resolved["rows"][0]["difference"]["difference"] == pytest.approx(2)
    first = read_json(root / "outputs/evaluate/coref-main/scores.json")["pool"]
    main, text_only, floor = pool["rows"]
    assert [(row["system"], row["seeds"]) for row in pool["rows"]] == [
        ("main", 3),
        ("text_only", 3),
        ("nearest phrase", None),
    ]
    assert main["by_seed"] == pytest.approx([first["f1"] - points for points in range(3)])
    assert (main["scores"]["f1"], text_only["scores"]["f1_sd"]) == pytest.approx((first["f1"] - 1, 3))
    assert main["scores"]["not_discussed_f1"] == pytest.approx(first["not_discussed_f1"] - 1)
    assert main["difference"]["low"] < 0 < main["difference"]["difference"] == pytest.approx(2)
    assert text_only["difference"] is None
    assert floor["difference"]["difference"] == pytest.approx(floor["scores"]["f1"] - (first["f1"] - 3))
    viscoref = next(row["scores"] for row in pool["quoted"] if row["system"] == "VisCoref")
    assert (viscoref["f1"], viscoref["not_discussed_recall"], caption["quoted"]) == (77.66, 71.67, [])
    assert (ranking["against"], ranking["rows"][0]["seeds"]) == ("main", 1)
    assert [row["system"] for row in ranking["quoted"] if row["split"] == "test"] == list(published.RANKERS)
    assert "from one seed" in ranking["notes"][0] and "run.seeds is 3, but main has 1" in done.err


@pytest.mark.parametrize(
    ("style", "parts"),
    [
        ("text", ["text_only", "± 3.0"]),
        ("markdown", ["| text_only ", "± 3.0 |", "Not Discussed R"]),
        ("latex", [r"text\_only", r"$\pm$ 3.0", r"(95\%)", r"against text\_only", r"\toprule"]),
    ],
)
def test_each_form_of_the_table_says_what_its_rows_are(root, capsys, style, parts):
    arguments = ("compare", "coref", "--protocol", "pool", "--against", "text_only", "--format", style)
    text = " ".join(run_command(capsys, *arguments).out.split())
    said = [
        "ours, 3 seeds",
        "ours, untrained",
        "quoted, test",
        "77.66",
        "not the same test",
        "synthetic",
        "+2.0 (",
    ]
    assert [part for part in parts + said if part not in text] == []
    assert "caption protocol" not in text
    assert "uoted" not in run_command(capsys, *arguments, "--no-papers").out


def test_csv_is_one_table_of_numbers(root, capsys):
    rows = list(csv.DictReader(run_command(capsys, "compare", "--format", "csv").out.splitlines()))
    found = {(row["protocol"], row["system"]): row for row in rows}
    assert [
        float(found["pool", "text_only"][name]) for name in ("seeds", "f1_sd", "difference")
    ] == pytest.approx([3, 3, -2])
    assert (found["", "main"]["seeds"], found["", "main"]["mrr_sd"]) == ("1", "")
    quoted = found["", "MN (Das et al., 2017)"]
    assert quoted["mrr"] == "55.49" and "not the same test" in quoted["source"]


def test_what_cannot_be_compared_is_named(root, capsys):
    set_params(root, "run", seeds=1, dialog=["main", "c1"])
    assert "run.dialog lists c1, with no scores" in run_command(capsys, "compare").err
    assert "use one of main, text_only" in run_command(capsys, "compare", "coref", "--against", "mian").error
    assert "give one" in run_command(capsys, "compare", "--json", "--format", "csv").error
    assert "only resolvers" in run_command(capsys, "compare", "dialog", "--protocol", "pool").error
    scored = root / "outputs/evaluate/coref-text_only"
    change_json(scored / "details/pool-tallies.json", lambda tallies: tallies[1:])
    assert "scored on different dialogs" in run_command(capsys, "compare", "coref").error
    change_json(scored / "scores.json", lambda scores: {name: scores[name] for name in ("data", "caption")})
    assert "Not scored in this way: text_only." in run_command(capsys, "compare", "--protocol", "pool").out
    assert (
        "no resolver was scored under rewrites"
        in run_command(capsys, "compare", "coref", "--protocol", "rewrites").error
    )


def test_a_difference_is_over_the_dialogs_that_neither_has_trained_on(root, capsys):
    set_params(root, "run", seeds=1)
    details = {name: root / f"outputs/evaluate/coref-{name}/details" for name in ("main", "text_only")}
    rest = len(read_json(details["main"] / "pool-tallies.json")) - 2
    write_json(details["main"] / "pool-tallies.json", [(1, 2), (9, 9), *[(1, 2)] * rest])
    write_json(details["text_only"] / "pool-tallies.json", [(2, 2)] * (rest + 1))
    write_json(details["text_only"] / "left-out.json", {"dialogs": [1], "rewrites": []})
    [table] = run_command(capsys, "compare", "coref", "--protocol", "pool", "--json").json["tables"]
    assert table["rows"][1]["difference"]["difference"] == pytest.approx(50)


def test_a_workspace_without_scores_says_what_to_do(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(folder_workspace(tmp_path, run={"dialog": []}).root)
    assert "run `viscoref run`" in run_command(capsys, "compare").error
    assert "no variant is listed in run.dialog" in run_command(capsys, "compare", "dialog").error
