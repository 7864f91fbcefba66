"""A resolver's way of giving boxes: by words if it has a box finder, and by the detector's class if not."""

from collections.abc import Sequence
from functools import lru_cache, partial

from PIL.Image import Image

from viscoref.core.errors import loading_for_every_dialog
from viscoref.corpora.coco import CLASS_NAMES
from viscoref.corpora.detokenising import words_at
from viscoref.corpora.from_turns import resolver_dialog, resolver_words
from viscoref.corpora.labelled_texts import Place
from viscoref.corpora.records import CorefDialog
from viscoref.dialogs.turns import Turn, pictures_in_view
from viscoref.english.analysis import Span
from viscoref.english.other_pronouns import OTHER_ONE, READ_AS
from viscoref.models.coref.referents import Referent
from viscoref.models.precision import best_device
from viscoref.models.vision.box_finder import BoxFinder
from viscoref.models.vision.regions import Regions
from viscoref.resolving.boxes.chains import Search, find_instances, phrase_search, pronoun_search
from viscoref.resolving.boxes.choosing import MIN_DETECTOR_SCORE, Instance
from viscoref.resolving.boxes.descriptions import PLURAL_PRONOUNS
from viscoref.resolving.links import DialogInput, Link
from viscoref.resolving.pictures import DetectedPicture
from viscoref.resolving.results import DetectedObject, Mention


def objects_of(
    links: Sequence[Link], dialog: DialogInput, box_finder: str | None
) -> list[list[DetectedObject]]:
    """Each link's objects, from whichever of the dialog's pictures it is about."""
    in_view = pictures_in_view(dialog.turns)
    views = [_views(link, dialog.turns, in_view) for link in links]
    found: dict[tuple[int, int], list[Instance]] = {}
    for number, detected in dialog.detected.items():
        if rows := [row for row, own in enumerate(views) if any(number in view for view in own)]:
            located = locate_links(box_finder, detected, dialog.turns, [links[row] for row in rows])
            found |= {(row, number): own for row, own in zip(rows, located, strict=True) if own}

    def objects(row: int, view: list[int]) -> list[DetectedObject]:
        numbers = sorted(
            (one for one in view if (row, one) in found), key=lambda one: -found[row, one][0].prominence
        )
        word = links[row].pronoun.text.lower()
        return [
            DetectedObject(
                one.label,
                [*map(round, one.in_pixels(dialog.detected[number].picture.size))],
                one.score,
                number,
            )
            for number in (numbers if READ_AS.get(word, [word])[0] in PLURAL_PRONOUNS else numbers[:1])
            for one in found[row, number]
        ]

    def clearness(seen: list[DetectedObject]) -> float:
        return min(seen[0].score, MIN_DETECTOR_SCORE) if seen else 0

    return [
        max((objects(row, view) for view in own), key=clearness, default=[]) for row, own in enumerate(views)
    ]


def _views(link: Link, turns: Sequence[Turn], in_view: list[list[int]]) -> list[list[int]]:
    """The groups of pictures in which to look, the likelier first."""
    if link.pronoun.text.lower() == OTHER_ONE:
        return []  # its antecedent is the whole group, and nothing says which member is the other
    first, own = next(filter(None, in_view)), link.pronoun.turn
    named = link.antecedents[0].turn if link.antecedents else own
    order = (own, named) if turns[own].pictures else (named, own)
    return [in_view[turn] or first for turn in order]


def locate_links(
    box_finder: str | None, detected: DetectedPicture, turns: Sequence[Turn], links: Sequence[Link]
) -> list[list[Instance]]:
    dialog = resolver_dialog(turns)
    places = [Place(number, *span) for number, turn in enumerate(turns) for _, span in resolver_words(turn)]

    def span_of(mention: Mention) -> Span:
        first, last = words_at(places, Place(mention.turn, mention.start, mention.end))
        # A turn's closing mark has the place of its last word.
        return first, last - (last > first and places[last] == places[last - 1])

    words, referents = dialog.words, []
    for link in links:
        word, written = span_of(link.pronoun)[0], link.pronoun.text.lower()
        words[word] = READ_AS.get(written, (words[word],))[0]  # the descriptions know only the papers' ten
        phrases = list(map(span_of, link.antecedents))
        referents.append(Referent(word, link.type, phrases, link.object_class, link.confidence))
    pronouns, aligns = [(dialog, one) for one in referents], not any(link.is_exact for link in links)
    return locate(box_finder, detected.picture, detected.regions, pronouns, aligns=aligns)


def locate(
    box_finder: str | None,
    picture: Image,
    regions: Regions,
    pronouns: Sequence[tuple[CorefDialog, Referent]],
    phrases: Sequence[tuple[CorefDialog, Span]] = (),
    aligns: bool = True,
) -> list[list[Instance]]:
    """The instances of each pronoun and then of each phrase, from one look at the picture.

    Unless the resolver `aligns` pronouns with classes, as a pointer does not, their words give the class.
    """
    searches = [pronoun_search(dialog, referent, regions) for dialog, referent in pronouns]
    if box_finder is None:
        classes = [{one.object_class} for _, one in pronouns] if aligns else [*map(_classes, searches)]
        return [_clearest(own, regions) for own in classes] + [[] for _ in phrases]
    searches += [phrase_search(dialog, span) for dialog, span in phrases]
    return find_instances(searches, picture, regions, partial(_finder, box_finder))


def _classes(search: Search) -> set[int | None]:
    descriptions = search.descriptions or ([search.otherwise] if search.otherwise else [])
    return {one for wanted in descriptions for one in wanted.classes}


def _clearest(classes: set[int | None], regions: Regions) -> list[Instance]:
    found = zip(regions.classes.tolist(), regions.boxes.tolist(), regions.scores.tolist(), strict=True)
    return [
        Instance(CLASS_NAMES[one], tuple(box), score, score) for one, box, score in found if one in classes
    ][:1]


@lru_cache(maxsize=1)
def _finder(name: str) -> BoxFinder:
    """Loaded when a picture first needs it."""
    with loading_for_every_dialog():
        return BoxFinder(name, best_device())
