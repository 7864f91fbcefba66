"""A resolver's way of giving boxes: by words if it has a box finder, and by the detector's class if not."""

from collections.abc import Sequence
from functools import lru_cache

from PIL.Image import Image

from viscoref.core.errors import loading_for_every_dialog
from viscoref.corpora.coco import CLASS_NAMES
from viscoref.corpora.detokenising import words_at
from viscoref.corpora.from_turns import resolver_dialog, resolver_words
from viscoref.corpora.labelled_texts import Place
from viscoref.corpora.records import CorefDialog
from viscoref.dialogs.turns import Turn
from viscoref.english.analysis import Span
from viscoref.english.other_pronouns import READ_AS
from viscoref.models.coref.referents import Referent
from viscoref.models.precision import best_device
from viscoref.models.vision.box_finder import BoxFinder
from viscoref.models.vision.regions import Regions
from viscoref.resolving.boxes.chains import find_instances, phrase_search, pronoun_search
from viscoref.resolving.boxes.choosing import Instance
from viscoref.resolving.links import Link
from viscoref.resolving.pictures import DetectedPicture
from viscoref.resolving.results import Mention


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
    return locate(box_finder, detected.picture, detected.regions, [(dialog, one) for one in referents])


def locate(
    box_finder: str | None,
    picture: Image,
    regions: Regions,
    pronouns: Sequence[tuple[CorefDialog, Referent]],
    phrases: Sequence[tuple[CorefDialog, Span]] = (),
) -> list[list[Instance]]:
    """The instances of each pronoun and then of each phrase, from one look at the picture."""
    if box_finder is None:
        return [_clearest(one.object_class, regions) for _, one in pronouns] + [[] for _ in phrases]
    searches = [pronoun_search(dialog, referent, regions) for dialog, referent in pronouns]
    searches += [phrase_search(dialog, span) for dialog, span in phrases]
    return find_instances(searches, picture, regions, _finder(box_finder))


def _clearest(class_id: int | None, regions: Regions) -> list[Instance]:
    classes = regions.classes.tolist()
    if class_id is None or class_id not in classes:
        return []
    row = classes.index(class_id)
    return [
        Instance(CLASS_NAMES[class_id], tuple(regions.boxes[row].tolist()), *[float(regions.scores[row])] * 2)
    ]


@lru_cache(maxsize=1)
def _finder(name: str) -> BoxFinder:
    """Loaded at the first picture."""
    with loading_for_every_dialog():
        return BoxFinder(name, best_device())
