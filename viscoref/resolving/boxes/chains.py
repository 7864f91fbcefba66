"""The boxes of what a dialog's pronouns and phrases stand for."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from PIL.Image import Image

from viscoref.corpora.coco import CLASS_NAMES
from viscoref.corpora.records import CorefDialog, PronounType
from viscoref.english.analysis import Span
from viscoref.models.coref.object_choice import UNDETECTED
from viscoref.models.coref.referents import Referent
from viscoref.models.vision.box_finder import BoxFinder, Proposals
from viscoref.models.vision.regions import Regions
from viscoref.resolving.boxes.choosing import MIN_DETECTOR_SCORE, Instance, choose, detected_rows
from viscoref.resolving.boxes.descriptions import (
    GENDERS,
    LIVING,
    PERSON,
    PLURAL_PRONOUNS,
    Description,
    Phrase,
    describe,
)

# Of the picture, that a thing must cover to be what an unexplained "it" means.
_MIN_OBVIOUS_AREA = 0.05


class Search(NamedTuple):
    """What to look for. `otherwise` stands in for a description that nothing in the picture fits."""

    descriptions: list[Description]
    otherwise: Description | None = None


def pronoun_search(dialog: CorefDialog, referent: Referent, regions: Regions) -> Search:
    if referent.type == PronounType.NON_REFERENTIAL or referent.object_class == UNDETECTED:
        return Search([])
    pronoun = dialog.words[referent.word].lower()
    descriptions = describe(pronoun, _phrases(dialog, referent.antecedents), dialog.words)
    # "It" with a noun that is not in view gets no box, but a "he" whose noun is rare is still a person.
    if descriptions and pronoun not in GENDERS:
        return Search(descriptions)
    return Search(descriptions, _obvious_thing(pronoun, referent.object_class, regions))


def phrase_search(dialog: CorefDialog, phrase: Span) -> Search:
    return Search(describe(None, _phrases(dialog, [phrase]), dialog.words))


def find_instances(
    searches: Sequence[Search], picture: Image, regions: Regions, finder: Callable[[], BoxFinder]
) -> list[list[Instance]]:
    """For each search, the best first."""
    wanted = [one for search in searches for one in (*search.descriptions, search.otherwise) if one]
    texts = sorted({text for one in wanted for text in (*one.texts, *one.details)})
    # The box finder takes most of the time, and isn't needed where there is nothing to tell apart.
    if all(one.is_aligned and len(detected_rows(one, regions)) == 1 for one in wanted):
        proposals = Proposals(regions.boxes[:1], dict.fromkeys(texts, np.zeros(1, np.float32)))
    else:
        proposals = finder().propose(picture, texts)
    return [_instances(search, regions, proposals) for search in searches]


def _instances(search: Search, regions: Regions, proposals: Proposals) -> list[Instance]:
    found: dict[tuple[float, ...], Instance] = {}
    for description in search.descriptions:
        found |= {one.box: one for one in choose(description, regions, proposals)}
    return list(found.values()) or (choose(search.otherwise, regions, proposals) if search.otherwise else [])


def _phrases(dialog: CorefDialog, spans: Sequence[Span]) -> list[Phrase]:
    words, ends = dialog.words, list(accumulate(map(len, dialog.sentences)))
    return [
        Phrase(words[first : last + 1], words[last + 1 : next(end for end in ends if end > last)])
        for first, last in sorted(spans)
    ]


def _obvious_thing(pronoun: str, aligned_class: int | None, regions: Regions) -> Description | None:
    """The class that the resolver aligned the pronoun with, or else the fitting class that covers most."""
    areas, counts = dict[int, float](), Counter[int]()
    for found, score, (left, top, right, bottom) in zip(
        regions.classes.tolist(), regions.scores, regions.boxes.tolist(), strict=True
    ):
        if score >= MIN_DETECTOR_SCORE:
            areas[found] = areas.get(found, 0) + (right - left) * (bottom - top)
            counts[found] += 1
    several = pronoun in PLURAL_PRONOUNS
    if pronoun in GENDERS:
        fitting = areas.keys() & PERSON or areas.keys() & LIVING
    elif several:
        fitting = {one for one in areas if counts[one] > 1} or areas.keys() & PERSON
    else:
        fitting = {one for one in areas.keys() - PERSON if areas[one] >= _MIN_OBVIOUS_AREA}
    is_aligned = aligned_class is not None and (pronoun not in GENDERS or aligned_class in LIVING)
    best = aligned_class if is_aligned else max(fitting, key=areas.__getitem__, default=None)
    if best is None:
        return None
    text = GENDERS[pronoun] if pronoun in GENDERS and best in PERSON else CLASS_NAMES[best]
    return Description(CLASS_NAMES[best], (text,), frozenset({best}), several=several, is_aligned=is_aligned)
