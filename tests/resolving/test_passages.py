from viscoref import Dialog, Resolver
from viscoref.corpora.records import PronounType
from viscoref.dialogs.dialog import turns_of
from viscoref.english.tagged import Tagged
from viscoref.models.coref.referents import Referent
from viscoref.resolving import passages as passages_module
from viscoref.resolving.links import DialogInput
from viscoref.resolving.passages import passages


def referents_of(phrase):
    """Decisions that link every pronoun to this phrase wherever a passage has it, as a good model would."""

    def find(model, dialogs):
        for dialog in dialogs:
            words = [word.lower() for word in dialog.words]
            places = [
                (at, at + len(phrase) - 1)
                for at in range(len(words))
                if words[at : at + len(phrase)] == phrase
            ]
            kind = PronounType.LISTED if places else PronounType.UNLISTED
            yield [
                Referent(at, kind, places, None, 1.0)
                for at, word in enumerate(words)
                if word in ("she", "they")
            ]

    return find


def test_a_chain_goes_on_past_the_reading_window(resolver_folder, monkeypatch):
    monkeypatch.setattr(passages_module, "find_referents", referents_of(["a", "nurse"]))
    dialog = Dialog(["Who is there?", "A nurse is.", *["Is she near the tall tree?", "Yes, very near."] * 90])
    assert "nurse" not in list(passages(DialogInput(turns_of(dialog))))[-1].dialog.words
    resolution = Resolver(resolver_folder).resolve(dialog)
    assert {
        (one.turn, one.start, one.text) for found in resolution.pronouns for one in found.antecedents
    } == {(1, 0, "A nurse")}
    assert resolution.rewritten[2::2] == ["Is the nurse near the tall tree?"] * 90


def test_a_phrase_that_the_passage_has_is_not_read_twice():
    turns = turns_of(Dialog(["Is she near the tall tree?", "Yes, very near."] * 40, caption="A nurse"))
    first, second = passages(DialogInput(turns))
    last = len(first.dialog.words) - 1
    assert second.recalling(first, [(0, 1), (last - 2, last - 1)]).dialog == second.dialog


def test_joined_phrases_are_one_antecedent(resolver_folder, monkeypatch):
    monkeypatch.setattr(passages_module, "find_referents", referents_of(["a", "goat"]))
    [they] = (
        Resolver(resolver_folder)
        .resolve(Dialog(["Are they wet?"], caption="A hen and a goat in a barn"))
        .pronouns
    )
    assert [one.text for one in they.antecedents] == ["A hen and a goat"]


def test_a_turn_of_demonstratives_is_searched_for_its_sentences_once(monkeypatch):
    asked, opens = [], Tagged.opens_sentence
    monkeypatch.setattr(Tagged, "opens_sentence", lambda *inputs: asked.append(1) or opens(*inputs))
    list(passages(DialogInput(turns_of(Dialog(["that " * 500])))))
    assert 500 <= len(asked) <= 5 * 500
