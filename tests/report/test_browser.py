"""The page in headless Chromium."""

import json
import re
import shutil
from dataclasses import replace

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from tests.chromium import LAPTOP, PHONE, in_sight, texts, window
from tests.report.copies import add_variant, change_json, change_table, remove_pictures, report, set_params
from viscoref.core.files import read_json
from viscoref.corpora.predictions import read_ranks
from viscoref.corpora.tables import ANALYSES, COREF_DIALOGS, DIALOGS, shards

HOSTILE = "</script><script>document.title=1</script><img src=x><!-- &lt; {{7*7}} \U0001f415"
POOL, CAPTION, RANKER = "Resolver: main, pool protocol", "Resolver: main, caption protocol", "Ranker: main"


@pytest.fixture(autouse=True)
def no_errors(browser):
    """A request that the page's policy blocks is an error too."""
    yield
    assert browser.get_log("browser") == []


def choose(browser, **filters):
    for name, text in filters.items():
        Select(browser.find_element("id", name)).select_by_visible_text(text)


def in_each_example(browser, expression):
    """Opens every listed example, and evaluates `expression` there."""
    return browser.execute_script(f"""
        const all = (selector) => [...document.querySelectorAll("#case " + selector)];
        return [...document.querySelectorAll("#cases button")].map((one) => (one.click(), {expression}));
    """)


def test_scores_and_counts_are_the_runs_and_all_are_labelled(browser, tiny_run, tiny_page):
    browser.get(tiny_page.as_uri())
    model = read_json(tiny_run.evaluation("coref", "main") / "scores.json")
    floor = read_json(tiny_run.baselines / "scores.json")["coref"]
    rows = [model["resolved"]] + [
        scores[protocol] for protocol in ("pool", "caption") for scores in (model, floor)
    ]
    assert texts(browser, "#resolver-scores .lead") == [f"{row['f1']:.1f}" for row in rows]
    assert texts(browser, "#resolver-scores .soft") == [
        "{low:.1f} to {high:.1f}".format(**row["f1_interval"]) for row in rows
    ]
    mrr = read_json(tiny_run.evaluation("dialog", "main") / "scores.json")["mrr"]
    assert texts(browser, "#ranker-scores .lead")[0] == f"{mrr:.1f}"
    found = read_json(tiny_run.output("select") / "statistics.json")
    assert texts(browser, "#corpus tr.stressed td")[:3] == [
        f"{found[name]:,}" for name in ("dialogs", "selected", "pronouns")
    ]

    titles = texts(
        browser,
        ":is(#scores, #analyses, #corpus) :is(caption, figcaption):not(.quoted *), .card .title, .filters p",
    )
    assert len(titles) > 10
    assert all(title.endswith("synthetic") for title in titles)
    quoted = texts(browser, ":is(#resolver-scores, #ranker-scores) + .quoted caption")
    assert [title.split()[-1] for title in quoted] == ["published"] * 2


def test_the_rankers_analyses_are_the_runs(browser, tiny_run, tiny_page):
    browser.get(tiny_page.as_uri())
    folder = tiny_run.evaluation("dialog", "main")
    assert f"{read_json(folder / 'scores.json')['subsets']['pronouns_any']['mrr']:.1f}" in texts(
        browser, "#analyses td"
    )
    assert texts(browser, "#analyses .chart g") == ["main", "main", "chance"]
    subwords = read_json(folder / "details" / "attention-example.json")["pieces"]
    assert texts(browser, ".attended .asking") == [one["text"] for one in subwords if one["is_the_pronoun"]]
    assert len(texts(browser, ".attended span")) == len(subwords)
    assert len(texts(browser, "#attention-example .box")) == 3


@pytest.mark.parametrize("view", [POOL, RANKER])
def test_filters(browser, tiny_page, view):
    browser.get(tiny_page.as_uri())
    choose(browser, view=view)
    everything = in_each_example(browser, "[all('.outcome')[0].textContent, all('h3')[0].textContent]")
    for outcome in ("right", "wrong"):
        choose(browser, outcome=outcome)
        expected = [text for found, text in everything if found == outcome]
        assert texts(browser, "#cases .text") == expected
        assert texts(browser, "#count")[0].startswith(f"{len(expected)} of {len(everything)} ")

    choose(browser, outcome="all", pronoun="it")
    listed = texts(browser, "#cases .text")
    assert 0 < len(listed) < len(everything)
    if view == POOL:
        assert {word.lower() for word in texts(browser, "#cases mark")} == {"it"}
    else:
        assert listed == [text for _, text in everything if "it" in text.replace("'", " ").strip("?").split()]
    choose(browser, outcome="wrong")
    assert set(texts(browser, "#cases .text")) <= set(listed)
    assert not texts(browser, "#cases .right")


def test_the_keys_move_and_the_example_stays_when_the_protocol_changes(browser, tiny_page):
    browser.get(tiny_page.as_uri())
    browser.find_element("css selector", "#cases button").click()
    ActionChains(browser).send_keys(Keys.DOWN * 3, Keys.UP).perform()
    choose(browser, view=CAPTION)
    assert texts(browser, "#cases button:nth-child(3)[aria-current] .text") == texts(browser, "#case h3")


def test_clearing_a_filter_brings_back_the_example_that_it_hid(browser, tiny_page):
    browser.get(tiny_page.as_uri())
    browser.execute_script("document.querySelector('#cases button:last-child').click()")
    opened, [outcome] = texts(browser, "#case"), texts(browser, "#case .outcome")
    choose(browser, outcome="wrong" if outcome == "right" else "right")
    assert texts(browser, "#case") != opened
    choose(browser, outcome="all")
    assert texts(browser, "#case") == opened


def test_every_charts_text_can_be_read_on_a_phone(browser, tiny_page):
    with window(browser, PHONE):
        browser.get(tiny_page.as_uri())
        sizes = browser.execute_script("""return [...document.querySelectorAll(".chart :is(text, span)")].map(
            (one) => parseFloat(getComputedStyle(one).fontSize) * (one.getScreenCTM?.().a ?? 1))""")
    assert len(texts(browser, "#corpus .chart")) == 2 and min(sizes) >= 10


def test_a_pronoun_shows_in_both_columns_with_its_picture_and_heat_map(browser, tiny_page):
    browser.get(tiny_page.as_uri())
    shown = in_each_example(
        browser, "['.asked', '.box', '.heat .stressed'].map((selector) => all(selector).length)"
    )
    assert {asked for asked, _, _ in shown} == {2}
    assert any(boxes and heat for _, boxes, heat in shown)
    browser.find_element("css selector", "#cases button").click()
    assert browser.find_element("css selector", "#case img").get_property("naturalWidth") > 0


def test_a_mistake_marks_its_wrong_and_missed_links_and_phrases_from_other_captions(browser, tiny_page):
    browser.get(tiny_page.as_uri())
    shown = in_each_example(
        browser,
        "[all('.verdict .note')[0].textContent, all('.wrong-link').length, all('.missed-link').length, "
        "all('.referent').map((one) => one.textContent), all('.chains p.answer .own').length]",
    )
    for remark, wrong, missed, (gold, predicted), foreign in shown:
        assert f", {wrong} wrong, {missed} missed" in remark
        assert ("missed" in gold, "wrong" in predicted) == (missed > 0, wrong > 0)
        assert ("from another picture's caption" in predicted) == (foreign > 0)
    assert all(any(one[column] for one in shown) for column in (1, 2, 4))


@pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_an_example_has_a_link_of_its_own(browser, tiny_page, tmp_path, size):
    with window(browser, size):
        browser.get(tiny_page.as_uri())
        choose(browser, view=CAPTION, outcome="wrong")
        browser.execute_script("document.querySelector('#cases button:last-child').click()")
        link, expected = (
            browser.find_element("class name", "permalink").get_property("href"),
            texts(browser, "#case"),
        )
        browser.get("about:blank")
        browser.get(link)
        assert texts(browser, "#case") == expected
        assert in_sight(browser, browser.find_element("css selector", "#case h3"))
        browser.save_screenshot(tmp_path / "example.png")
        browser.get(f"{link}0000")
        WebDriverWait(browser, 20).until(lambda _: "doesn't have the example" in texts(browser, "#case")[0])


@pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_the_labels_of_boxes_in_one_place_can_all_be_read(browser, tiny_page, tmp_path, size):
    crowd = [{"name": f"thing {number}", "edges": [90, 90 + number, 100, 100]} for number in range(6)]
    html = re.sub(r'"boxes":\[(\{.*?\})?\]', f'"boxes":{json.dumps(crowd)}', tiny_page.read_text())
    (tmp_path / "crowded.html").write_text(html)
    with window(browser, size):
        browser.get((tmp_path / "crowded.html").as_uri())
        browser.execute_script("document.querySelector('#case .picture').scrollIntoView({block: 'center'})")
        labels = browser.find_elements("class name", "box-label")
        assert len(labels) == len(crowd)
        WebDriverWait(browser, 20).until(lambda _: all(in_sight(browser, label) for label in labels))
        browser.save_screenshot(tmp_path / "labels.png")


def test_the_true_answer_shows_at_its_rank(browser, tiny_run, tiny_page):
    dialogs = {one.picture: one for one in DIALOGS.read_folder(tiny_run.output("options") / "val")}
    ranked = read_ranks(tiny_run.evaluation("dialog", "main") / "details" / "ranks.json")
    ranks = {(found.picture, found.round_id): found.ranks for found in ranked}
    browser.get(tiny_page.as_uri())
    choose(browser, view=RANKER)
    shown = in_each_example(
        browser,
        "[all('.transcript p').length - 1, all('.verdict .note, .true .rank, .true .text').map("
        "(one) => one.textContent)]",
    )
    assert shown
    for round_id, (remark, rank, answer) in shown:
        picture = remark.split()[-1]
        round_ = dialogs[picture].rounds[round_id - 1]
        assert (int(rank), answer) == (ranks[picture, round_id][round_.true_option], round_.answer)


def test_markup_in_a_dialog_shows_as_text(browser, copy):
    outputs = copy / "outputs"
    change_table(
        COREF_DIALOGS,
        outputs / "ingest/coref/test",
        sentences=lambda dialog: [[*words[:-1], HOSTILE] for words in dialog.sentences],
    )
    change_table(
        DIALOGS,
        outputs / "options/val",
        caption=lambda _: HOSTILE,
        rounds=lambda dialog: [replace(round_, question=HOSTILE) for round_ in dialog.rounds],
    )
    for path in shards(outputs / "analyse"):
        ANALYSES.write(path, [row | {"text": HOSTILE} for row in ANALYSES.read(path)])
    change_json(
        outputs / "ingest/manifest.json",
        lambda manifest: manifest | {"summary": {HOSTILE: {"read": 9, "kept": 7, "rejected": 2}}},
    )
    browser.get(report(copy).as_uri())
    assert texts(browser, "#files tbody tr:first-child > *") == [HOSTILE, "9", "7", "2"]
    for view, places in ((POOL, [".referent + * p"]), (RANKER, [".caption", ".answers .text"])):
        choose(browser, view=view)
        for place in ("#cases .text", "#case h3", *places):
            assert HOSTILE in texts(browser, place)[0]
        assert len(texts(browser, "script")) == 2
        assert not texts(browser, "img[src=x]")
    assert browser.title == "viscoref report (synthetic)"


def test_no_pictures_and_no_alignments(browser, copy):
    remove_pictures(copy)
    for path in copy.glob("outputs/evaluate/coref-main/details/*-alignments.json"):
        change_json(path, dict.fromkeys)
    browser.get(report(copy).as_uri())
    for view in (POOL, RANKER):
        choose(browser, view=view)
        choose(browser, pictured="with")
        assert not texts(browser, "#cases button")
        choose(browser, pictured="without")
        assert set(in_each_example(browser, "all('.picture')[0].textContent")) == {"No picture"}


def test_what_the_pictures_add_and_the_boxes(browser, copy):
    boxes = {"gold": 8, "accuracy": 75, "accuracy_interval": {"low": 50, "high": 100}, "whole_picture": 25}
    change_json(
        copy / "outputs/evaluate/coref-main/scores.json", lambda old: old | {"boxes": {"pronouns": boxes}}
    )
    browser.get(report(copy).as_uri())
    assert texts(browser, "#box-scores tbody td") == ["8 pronouns", "75.0", "50.0 to 100.0", "25.0"]
    gain = read_json(copy / "outputs/evaluate/dialog-main/scores.json")["picture_gain"]["all"]
    assert texts(browser, "#picture-gains .stressed td")[-5:-2] == [
        "MRR",
        f"{gain['with']:.1f}",
        f"{gain['without']:.1f}",
    ]
    choose(browser, view=RANKER, pictured="with")
    assert set(in_each_example(browser, "all('.picture img').length")) == {1}


@pytest.mark.parametrize(
    ("off", "views"), [(["coref"], [RANKER]), (["dialog"], [POOL, CAPTION]), (["coref", "dialog"], [])]
)
def test_a_task_that_is_switched_off(browser, copy, off, views):
    for task in off:
        set_params(copy, "run", **{task: []})
        shutil.rmtree(copy / "outputs" / f"train_{task}")
        shutil.rmtree(copy / "outputs" / "evaluate" / f"{task}-main")
    browser.get(report(copy).as_uri())
    assert texts(browser, "#view option") == views
    assert len(texts(browser, ".card")) == len(views) + ("coref" not in off)
    assert len(texts(browser, "#resolver-scores, #ranker-scores")) == 2 - len(off)
    assert bool(texts(browser, "#cases button")) == bool(views)


def test_only_the_variants_and_protocols_that_are_switched_on(browser, copy):
    add_variant(copy, "coref", "text_only")
    add_variant(copy, "dialog", "baseline")
    set_params(copy, "run", coref=["main", "text_only"], dialog=["baseline"])
    set_params(copy, "evaluate_coref", protocols=["caption"])
    for path in copy.glob("outputs/evaluate/coref-*/scores.json"):
        change_json(path, lambda scores: {name: scores[name] for name in ("data", "caption")})
    for path in copy.glob("outputs/evaluate/*/details/pool*"):
        path.unlink()
    browser.get(report(copy).as_uri())
    assert texts(browser, "#resolver-scores > :first-child th[scope=row]") == [
        "main",
        "text_only",
        "nearest phrase",
    ]
    assert texts(browser, "#ranker-scores th[scope=row]") == ["baseline", "answer frequency"]
    assert texts(browser, "#resolver-scores .chart g") == ["main", "text_only"] * 2 + [
        "Overall",
        "Discussed",
        "Not Discussed",
    ]
    assert texts(browser, "#resolver-scores .differences tbody td") == [
        "+0.0 (+0.0 to +0.0)",
        "within the noise",
    ]
    assert "visual_weight: 0.0" in texts(browser, "#resolver-scores dd")[1]
    assert texts(browser, "#view option") == [
        CAPTION,
        "Resolver: text_only, caption protocol",
        "Ranker: baseline",
    ]
