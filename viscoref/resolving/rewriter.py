"""A dialog with its pronouns replaced by what they refer to. All else stays as it was written."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from viscoref.core.errors import InputError
from viscoref.dialogs.turns import Turn
from viscoref.english.conjunctions import joined_phrase
from viscoref.english.naming import Name, Referent, definite, definite_as_written, the_other
from viscoref.english.other_pronouns import OTHER_ONE, OWNERS, READ_AS, WITHOUT_APOSTROPHE
from viscoref.english.pronoun_uses import is_possessive, reason_to_keep
from viscoref.english.pronouns import REFERENTS, Unchanged
from viscoref.english.tagged import Tagged, tagged
from viscoref.resolving.links import Link
from viscoref.resolving.results import Mention

# "the dog's barking" is English, and "the dogs're barking" is not.
_SPELT_OUT = {"'re": "are", "'ve": "have", "'ll": "will", "'d": "would"}
# "he'd put" may be "had put" or "would put".
_SAME_AS_PARTICIPLE = {"put", "cut", "let", "set", "hit", "shut", "read", "run", "come", "become", "hurt"}
_ALTERNATIVE = re.compile(r"\s*/\s*|\s+or\s+", re.IGNORECASE)
_FIRST_OR_SECOND_PERSON = re.compile(r"\b(?:i|me|my|mine|we|us|ours?|you|yours?)\b", re.IGNORECASE)
_JOINS_A_SPEAKER = re.compile(r"\b(?:and|or|from|my|your|our)\b")
_OTHER_SPEAKERS = {"my": "your", "your": "my"}
# "I bought apples" is about some apples, and "I like apples" about all.
_BEFORE_PARTICULAR = re.compile(
    r"\b(?:bought|got|found|have|has|had|see|saw|there are|\w+ed)\Z", re.IGNORECASE
)
_SHOWS_NO_NUMBER = {
    "did",
    "had",
    "can",
    "could",
    "will",
    "would",
    "should",
    "may",
    "might",
    "must",
    "'ll",
    "'d",
}
# A name made from a name made from a name ("his hat", "its brim", ...) would grow without end.
_MAX_NAME_CHARACTERS = 200


@dataclass(frozen=True)
class RewriteOptions:
    min_confidence: float | None = None  # None takes the model's own
    last_turn_only: bool = False
    once_a_sentence: bool = False

    def __post_init__(self) -> None:
        least = self.min_confidence
        if least is not None and not (isinstance(least, int | float) and 0 <= least <= 1):
            raise InputError(f"the least confidence is {least!r}; give a number from 0 to 1")


class Outcome(NamedTuple):
    name: str | None
    unchanged: Unchanged | None


class _Edit(NamedTuple):
    start: int
    end: int
    text: str
    name: str


def rewrite(
    turns: Sequence[Turn],
    links: Sequence[Link],
    options: RewriteOptions,
    speaker_count: int = 2,
    in_view: bool = False,
) -> tuple[list[str], list[Outcome]]:
    """Return each turn's new text and each link's outcome. `links` are in reading order.

    `in_view` says that there is a picture, so that even a bare noun means a particular thing.
    """
    # An unlabelled "I have diabetes" that opens a chat also counts as a caption, but describes no scene.
    is_scene = turns[0].role == "caption" and not _FIRST_OR_SECOND_PERSON.search(turns[0].text)
    rewriter = _Rewriter(turns, options, speaker_count, in_view or is_scene)
    outcomes = [rewriter.replace(link) for link in links]
    # Earlier turns are rewritten even if they aren't wanted, because a name may be made from them.
    wanted = range(len(turns) - 1 if options.last_turn_only else 0, len(turns))
    texts = [
        rewriter.edited(number, 0, len(turn.text)) if number in wanted else turn.text
        for number, turn in enumerate(turns)
    ]
    return texts, [
        one if one.unchanged or link.pronoun.turn in wanted else Outcome(one.name, "not_wanted")
        for link, one in zip(links, outcomes, strict=True)
    ]


class _Rewriter:
    def __init__(
        self, turns: Sequence[Turn], options: RewriteOptions, speaker_count: int, in_view: bool
    ) -> None:
        self._in_view = in_view
        self._turns, self._options, self._speaker_count = turns, options, speaker_count
        self._edits: defaultdict[int, list[_Edit]] = defaultdict(list)

    def replace(self, link: Link) -> Outcome:
        turn = tagged(self._turns[link.pronoun.turn].text)
        index, names = turn.index_at(link.pronoun.start), list(self._names(link))
        fitting = next((one.text for one in names if _agrees(one, link, turn, index)), None)
        if not (reason := reason_to_keep(turn, index)):
            if link.seen:
                reason = link.seen.unchanged or self._note_edit(link, turn, index, link.seen.name.text)
            elif not link.antecedents:
                reason = "no_antecedent"
            elif link.confidence < (self._options.min_confidence or 0):
                reason = "low_confidence"
            elif fitting is None:
                reason = "number_differs" if names else "no_name"
            else:
                reason = self._note_edit(link, turn, index, fitting)
        return Outcome(fitting or next((one.text for one in names), None), reason)

    def _note_edit(self, link: Link, turn: Tagged, index: int, name: str) -> Unchanged | None:
        """Return why there is no edit, if there is none."""
        pronoun, edits = link.pronoun, self._edits[link.pronoun.turn]
        if (edit := _replacement(turn, index, pronoun.end, name)) is None:
            return "ambiguous"
        # "he/she" and "his or her" are one mention.
        if edits and edits[-1].name == name and _ALTERNATIVE.fullmatch(turn.text, edits[-1].end, edit.start):
            first = edits.pop()
            edit = _Edit(first.start, edit.end, first.text[: len(name)] + edit.text[len(name) :], name)
        elif self._options.once_a_sentence:
            opening = turn.places[turn.sentence_start(index)][0]
            named = [one.start for one in edits if one.name == name]
            named += [one.start for one in link.antecedents if one.turn == pronoun.turn]
            if any(start >= opening for start in named):
                return "not_wanted"
        edits.append(edit)
        return None

    def edited(self, turn: int, start: int, end: int) -> str:
        text, parts, position = self._turns[turn].text, [], start
        for edit in self._edits[turn]:
            if start <= edit.start and edit.end <= end:
                parts += [text[position : edit.start], edit.text]
                position = edit.end
        return "".join([*parts, text[position:end]])

    def _names(self, link: Link) -> Iterator[Name]:
        pronoun = link.pronoun.text.lower()
        referent = referent_of(pronoun)
        if link.seen:
            yield link.seen.name
        for antecedent in link.antecedents:
            whole = whole_antecedent(self._turns, link, antecedent)
            name = whole and self._name(whole, referent, link)
            if name and pronoun == OTHER_ONE:
                name = the_other(name)
            if name and (text := self._as_said_in(name.text, antecedent.turn, link.pronoun.turn)):
                yield Name(text, name.number)

    def _name(self, whole: Mention, referent: Referent, link: Link) -> Name | None:
        """Earlier edits are applied, so that "his hat" gives "the man's hat"."""
        text, start = self._turns[whole.turn].text, whole.start
        gaps = [one[1:] for one in link.spare if one.turn == whole.turn and start <= one.start < whole.end]
        ends = [start, *(end for gap in gaps for end in gap), whole.end]
        parts = (self.edited(whole.turn, *part).strip() for part in zip(ends[::2], ends[1::2], strict=True))
        phrase = " ".join(filter(None, parts)).strip("," if gaps else "")
        if len(phrase) > _MAX_NAME_CHARACTERS:
            return None
        before = text[:start].rstrip(" \t\"'\u201c\u2018(")
        shouted = text.isupper() and " " in text
        phrase, opens_sentence = phrase.lower() if shouted else phrase, not before or before[-1] in ".?!:\n*-"
        if not link.is_exact:
            return definite(phrase, opens_sentence, referent)
        # "Three unread emails" are "the emails".
        lost_opening = bool(gaps) and gaps[0][0] == start
        were_got = referent == "several" and bool(_BEFORE_PARTICULAR.search(before[-20:]))
        return definite_as_written(
            phrase, opens_sentence and not lost_opening, referent, self._in_view or lost_opening or were_got
        )

    def _as_said_in(self, name: str, source: int, target: int) -> str | None:
        """One speaker's "your dog" is the other's "my dog"."""
        persons = [word.lower() for word in _FIRST_OR_SECOND_PERSON.findall(name)]
        roles = {self._turns[source].role, self._turns[target].role}
        is_title = name[0].isupper() and not _JOINS_A_SPEAKER.search(name)  # "Stand by Me"
        if not persons or is_title or source == target or (len(roles) == 1 and self._speaker_count <= 2):
            return name
        if "caption" in roles:  # either speaker may have written it
            owner, _, rest = name.partition(" ")
            return f"the {rest}" if persons == [owner] and owner in ("my", "your", "our") else None
        if self._speaker_count > 2 or not set(persons) <= set(_OTHER_SPEAKERS):
            return None
        return _FIRST_OR_SECOND_PERSON.sub(lambda found: _OTHER_SPEAKERS[found[0].lower()], name)


def whole_antecedent(turns: Sequence[Turn], link: Link, part: Mention) -> Mention | None:
    """For "they", all of "Nora and Felix", or None if it is unclear where that ends."""
    if link.is_exact or referent_of(link.pronoun.text.lower()) != "several":
        return part
    text, linked = (
        turns[part.turn].text,
        [(one.start, one.end) for one in link.antecedents if one.turn == part.turn],
    )
    whole = joined_phrase(text, (part.start, part.end), linked)
    return whole and Mention(part.turn, *whole, text[slice(*whole)])


def referent_of(pronoun: str) -> Referent:
    """`pronoun` is in lower case."""
    return REFERENTS[READ_AS.get(pronoun, [pronoun])[0]]


def _agrees(name: Name, link: Link, turn: Tagged, index: int) -> bool:
    """The verb would be wrong in "are the skier tired". "Their" has no verb, and may be one person's."""
    pronoun = link.pronoun.text.lower()
    wanted = "several" if referent_of(pronoun) == "several" and pronoun != OTHER_ONE else "one"
    if name.number in (wanted, "either") or pronoun in ("their", "theirs"):
        return True
    # The pointer knows better than the tagger that "diabetes" is one thing, so only a verb can object.
    is_past = turn.tag(index + 1) == "VBD" and turn.word(index + 1) != "were"
    has_plain_verb = is_past or bool({turn.word(index - 1), turn.word(index + 1)} & _SHOWS_NO_NUMBER)
    return link.is_exact and (wanted == "one" or pronoun == "them" or has_plain_verb)


def _replacement(turn: Tagged, index: int, end: int, name: str) -> _Edit | None:
    """None if the wording allows two readings."""
    start, word, written, text = turn.places[index][0], turn.words[index], turn.written(index), name
    clitic = turn.word(index + 1)
    if word in WITHOUT_APOSTROPHE:
        ending = WITHOUT_APOSTROPHE[word][1]
        text += f" {_SPELT_OUT[ending]}" if ending in _SPELT_OUT else ending
    elif clitic in _SPELT_OUT and turn.places[index + 1][0] == end:
        verb = next(later for later in range(index + 2, len(turn.words) + 3) if turn.tag(later) != "RB")
        if clitic == "'d" and turn.word(verb) in _SAME_AS_PARTICIPLE:
            return None
        had = clitic == "'d" and (turn.tag(verb) in ("VBN", "VBD") or turn.word(verb) == "better")
        text, end = f"{name} {'had' if had else _SPELT_OUT[clitic]}", turn.places[index + 1][1]
    elif (owns := word in OWNERS or is_possessive(turn, index)) is None:
        return None
    elif owns:
        apostrophe = "\u2019" if "\u2019" in turn.text else "'"
        is_plural = word in ("their", "theirs") and re.search(r"[^su]s$", name, re.IGNORECASE)
        text += apostrophe if is_plural else f"{apostrophe}s"
    if written.isupper():
        text = text.upper()
    elif written[0].isupper():
        text = text[0].upper() + text[1:]
    return _Edit(start, end, text, name)
