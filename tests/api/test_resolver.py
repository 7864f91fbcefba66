import shutil
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import viscoref
from viscoref import Dialog, Resolver, ViscorefError
from viscoref.dialogs.dialog import turns_of
from viscoref.english.language import english_turns
from viscoref.english.pronouns import PRONOUNS, find_pronouns
from viscoref.models.coref.calibration import Calibration
from viscoref.resolving.links import DialogInput
from viscoref.resolving.passages import passages

PIECES = [*PRONOUNS, "He", "IT", "\u2019s", "n't", "a dog", "the cafe\u0301", "\u0130", "🐕", *"    \t?.,"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@pytest.fixture(scope="module")
def resolver(resolver_folder):
    return Resolver(resolver_folder)


def check_offsets(texts, resolution):
    assert len(resolution.rewritten) == len(texts)
    expected = [(turn, *span) for turn, text in enumerate(texts) for span in find_pronouns(text)]
    expected = [one for one in expected if english_turns(texts)[one[0]]]  # a jumble may pass for foreign
    assert [(found.turn, found.start, found.end) for found in resolution.pronouns] == expected
    for pronoun in resolution.pronouns:
        assert 0 <= pronoun.confidence <= 1
        assert (pronoun.type == "listed") == bool(pronoun.antecedents)
        for mention in (pronoun, *pronoun.antecedents):
            assert mention.text and texts[mention.turn][mention.start : mention.end] == mention.text
        assert all((found.turn, found.end) <= (pronoun.turn, pronoun.start) for found in pronoun.antecedents)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    st.none() | TEXTS.filter(str.strip),
    st.lists(TEXTS, min_size=1, max_size=5).filter(lambda t: t[0].strip()),
)
def test_offsets_slice_the_text_as_written(resolver, caption, turns):
    check_offsets([caption, *turns] if caption else turns, resolver.resolve(Dialog(turns, caption=caption)))


def test_a_long_dialog_is_read_in_parts_and_loses_no_pronoun(resolver):
    texts = ["A man and his dog.", *["Is he near the tall tree?", "Yes, it is behind him."] * 60]
    resolution = resolver.resolve(Dialog(texts))
    check_offsets(texts, resolution)
    assert any(pronoun.antecedents for pronoun in resolution.pronouns[-20:])


def test_a_long_turn_is_read_in_parts_and_loses_no_pronoun(resolver):
    texts = ["Who is there?", "A man walks his dog past the old church, and it barks. " * 40 + "it is " * 150]
    resolution = resolver.resolve(Dialog(texts))
    check_offsets(texts, resolution)
    assert max(len(one.dialog.words) for one in passages(DialogInput(turns_of(Dialog(texts))))) <= 400


def test_a_batch_gives_what_each_dialog_gives_alone(resolver):
    texts = [["A man and his dog.", *["Is he near it?", "Yes."] * count] for count in (90, 1, 4)]
    dialogs = [Dialog(one) for one in [*texts[:2], ["No pronoun."], texts[2]]]
    alone = [resolver.resolve(dialog) for dialog in dialogs]
    together = resolver.resolve_all(iter(dialogs))
    assert [one.rewritten for one in together] == [one.rewritten for one in alone]
    assert [found.confidence for one in together for found in one.pronouns] == pytest.approx(
        [found.confidence for one in alone for found in one.pronouns], abs=1e-4
    )
    assert resolver.resolve_all([]) == []


def test_case_apostrophes_and_question_marks_change_no_decision(resolver):
    def decisions(*turns):
        pronouns = resolver.resolve(Dialog(turns)).pronouns
        return [(one.confidence, [(a.turn, a.start) for a in one.antecedents]) for one in pronouns]

    clean = decisions("A man and a dog.", "Is he old?", "No, he isn't.")
    assert any(antecedents for _, antecedents in clean)
    assert decisions("a man and a dog", "IS HE OLD", "no, he isn\u2019t") == clean


def test_a_model_without_vision_says_that_the_picture_is_unused(untrained, tmp_path, cat_photo):
    resolver = Resolver(untrained(tmp_path, "coref", visual_weight=0.0))
    with pytest.warns(UserWarning, match="picture is not used"):
        [pronoun] = resolver.resolve(Dialog(["Is it asleep?"], picture=cat_photo)).pronouns
    assert pronoun.object is None


@pytest.mark.parametrize(
    ("picture", "cause"), [("absent.jpg", "jpg can't be read"), (b"text", "is not a JPEG")]
)
def test_a_bad_picture_is_reported_and_costs_no_text(resolver, picture, cause):
    turns = ["A man and a dog.", "Is he old?"]
    with pytest.warns(UserWarning, match=cause):
        found = resolver.resolve(Dialog(turns, picture=picture))
    [error] = found.picture_errors
    assert cause in error and found.pronouns == resolver.resolve(Dialog(turns)).pronouns


def test_a_ranker_is_no_resolver(ranker_folder):
    with pytest.raises(ViscorefError, match="holds a dialog model"):
        Resolver(ranker_folder)


def test_what_is_not_a_dialog_is_refused_with_the_mend(resolver):
    with pytest.raises(ViscorefError, match=r"a str is not a dialog; give Dialog\(turns\)"):
        resolver.resolve("Is it old?")
    with pytest.raises(ViscorefError, match="put it in a list"):
        resolver.resolve_all(Dialog(["Is it old?"]))


def test_a_dialog_with_too_many_pronouns_is_refused(resolver):
    with pytest.raises(ViscorefError, match="33,000 pronouns, and the limit is 4,000"):
        resolver.resolve(Dialog(["it " * 330] * 100))


@pytest.mark.parametrize("has_checksum", [True, False], ids=["with a checksum", "as first released"])
def test_weights_that_end_in_zeros_are_refused(resolver_folder, tmp_path, has_checksum):
    folder = shutil.copytree(resolver_folder, tmp_path / "model")
    if not has_checksum:
        (folder / "weights.sha256").unlink()
    Resolver(folder)
    content = (folder / "weights.safetensors").read_bytes()
    (folder / "weights.safetensors").write_bytes(content[: len(content) // 2].ljust(len(content), b"\0"))
    with pytest.raises(ViscorefError, match=r"weights\.safetensors is damaged"):
        Resolver(folder)


def test_every_public_name_exists_and_importing_loads_no_torch():
    assert all(getattr(viscoref, name) for name in viscoref.__all__)
    script = "import sys, viscoref.cli.main; viscoref.Dialog(['a']); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_confidence_is_calibrated_if_the_model_has_a_calibration(resolver, resolver_folder, tmp_path):
    folder = shutil.copytree(resolver_folder, tmp_path / "model")
    Calibration(linked=(1.0, 30.0), unlinked=(1.0, 30.0)).save(folder)
    dialog = Dialog(["Is he old?"], caption="A man")
    assert resolver.resolve(dialog).pronouns[0].confidence < 0.99
    assert Resolver(folder).resolve(dialog).pronouns[0].confidence > 0.99
