"""What the stage reads and writes."""

import re
import shutil
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.report.copies import add_seeds, add_variant, change_json, report, set_params
from viscoref.core.errors import InputError
from viscoref.core.files import read_json, remove
from viscoref.core.manifest import read_manifest
from viscoref.report import published
from viscoref.report.charts import Line, linear

DAG = YAML(typ="safe").load(Path(__file__).parents[2] / "dvc.yaml")["stages"]


def test_the_listed_inputs_give_the_same_bytes_in_another_folder(copy, tiny_page):
    for output in (copy / "outputs").iterdir():
        if output.name.startswith("train_"):
            # It may be absent, so it can't be listed. Its evaluation, which is, depends on it.
            for path in output.glob("*/*"):
                if path.name != "manifest.json":
                    remove(path)
        elif f"outputs/{output.name}" not in DAG["report"]["deps"]:
            shutil.rmtree(output)
    assert report(copy).read_bytes() == tiny_page.read_bytes()


def test_the_page_is_one_small_file_with_no_address(tiny_page):
    assert sorted(path.name for path in tiny_page.parent.iterdir()) == [
        "differences.json",
        "headlines",
        "index.html",
        "manifest.json",
    ]
    assert read_manifest(tiny_page.parent).synthetic
    assert tiny_page.stat().st_size < 3e6
    html = tiny_page.read_text()
    assert "://" not in html
    assert all(target.startswith(("#", "data:")) for target in re.findall(r'(?:href|src)="([^"]*)"', html))


def test_a_local_encoder_shows_without_its_path(copy):
    set_params(copy, "train_coref", encoder=str(copy / "weights" / "my-bert"))
    html = report(copy).read_text()
    assert "my-bert" in html
    assert str(copy) not in html


def test_real_data_is_not_called_synthetic(copy):
    for path in (copy / "outputs").rglob("manifest.json"):
        change_json(path, lambda manifest: manifest | {"synthetic": False})
    assert re.findall(r".?synthetic", report(copy).read_text()) == [".synthetic"]  # in the styles


def test_a_variant_that_was_not_scored_is_an_error(copy):
    set_params(copy, "run", coref=["main", "text_only"])
    with pytest.raises(InputError, match="coref-text_only has not been made"):
        report(copy)


def test_seeds_are_shown_as_mean_and_spread_and_widen_the_differences(copy):
    add_variant(copy, "dialog", "c1")
    set_params(copy, "run", coref=[], dialog=["main", "c1"], seeds=3)
    add_seeds(copy, "dialog", "main", [-1, -2])
    with pytest.raises(InputError, match=r"run\.seeds is 3, but c1 has 1; `viscoref run`"):
        report(copy)
    add_seeds(copy, "dialog", "c1", [-2, -4])
    page = report(copy)
    text = re.sub(r"<[^>]*>", "", page.read_text())
    first = read_json(copy / "outputs/evaluate/dialog-main/scores.json")
    assert f"{first['mrr'] - 1:.1f} ± 1.0" in text and "main model, 3 seeds" in text
    assert f"{first['picture_gain']['all']['difference'] - 2:+.1f} ± 2.0 (" in text
    found = read_json(page.with_name("differences.json"))["dialog"]["c1"]["mrr"]
    assert found["low"] < -3 < found["difference"] == pytest.approx(-1)
    headline = read_json(page.parent / "headlines" / "dialog-main.json")
    assert [headline[name] for name in ("seeds", "mrr", "mrr_sd")] == pytest.approx([3, first["mrr"] - 1, 1])


def test_an_evaluation_of_an_earlier_release_is_shown_beside_one_with_the_headline(copy):
    add_variant(copy, "coref", "text_only")
    earlier = copy / "outputs/evaluate/coref-text_only"
    change_json(
        earlier / "scores.json", lambda scores: {k: one for k, one in scores.items() if k != "resolved"}
    )
    for name in ("resolved-tallies.json", "left-out.json"):
        remove(earlier / "details" / name)
    for order in (["main", "text_only"], ["text_only", "main"]):
        set_params(copy, "run", coref=order)
        page = report(copy)
        assert ("Pronouns, as resolved" in page.read_text()) == (order[0] == "main")
        assert list(read_json(page.with_name("differences.json"))["coref"][order[1]]) == ["pool", "caption"]
        assert [
            name for name in order if "resolved_f1" in read_json(page.parent / f"headlines/coref-{name}.json")
        ] == ["main"]


def test_a_figure_from_one_seed_says_so(tiny_page):
    html = tiny_page.read_text()
    assert "main model, one seed" in html and html.count("figures are from one seed") == 2


def test_the_published_tables_are_the_papers(shared):
    papers = "\n".join(path.read_text() for path in (shared / "papers").iterdir()).lower()
    for table in (published.RESOLVERS, published.RANKERS, published.RANKERS_ON_VAL):
        for name, figures in table.items():
            assert "\t".join([name.lower(), *(f"{figure:.2f}" for figure in figures)]) in papers


@pytest.mark.parametrize(
    "points", [[(1, 0.0)], [(3, 0.004), (6, 0.001)], [(step, 9 / step) for step in range(1, 40_001)]], ids=len
)
def test_a_curve_stays_inside_its_axes(points):
    chart = linear("loss", "step", [Line("main", "colour-0", points)])
    [line] = chart.lines
    assert 1 <= len(line.points) <= 200
    assert all(0 < x <= chart.width and 0 <= y <= chart.height for x, y in line.points)
    for ticks in (chart.x_ticks, chart.y_ticks):
        assert 2 <= len({label for _, label in ticks}) == len(ticks) <= 6
