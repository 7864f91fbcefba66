"""Each pronoun's link, as the model decides it. A model gets the input that it was trained on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from viscoref.corpora.labelled_texts import Place
from viscoref.corpora.records import PronounType
from viscoref.dialogs.turns import Turn
from viscoref.english.naming import Name
from viscoref.english.other_pronouns import other_pronouns
from viscoref.english.pronouns import Unchanged, find_pronouns
from viscoref.models.coref.pointer.choosing import Pointer
from viscoref.resolving.results import Mention

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from viscoref.resolving.pictures import DetectedPicture


@dataclass(frozen=True)
class DialogInput:
    """A dialog, and whatever was detected in its pictures."""

    turns: Sequence[Turn]
    speaker_count: int = 2
    objects: list[int] | None = None  # COCO's ids, over all the pictures
    picture_vector: "NDArray[np.float16] | None" = None
    detected: "Mapping[int, DetectedPicture]" = field(
        default_factory=dict
    )  # by number; only these give boxes
    picture_errors: Sequence[str] = ()


class Seen(NamedTuple):
    """What a picture says of a pronoun that has no antecedent."""

    name: Name
    unchanged: Unchanged | None  # why that name must not be written


class Link(NamedTuple):
    pronoun: Mention
    antecedents: Sequence[Mention]  # the likeliest first
    confidence: float
    type: PronounType = PronounType.LISTED
    object_class: int | None = None  # of the object that the model aligned it with
    # The pointer chooses a phrase's exact words. Other models' phrases are rough, and are trimmed or widened.
    is_exact: bool = False
    seen: Seen | None = None
    spare: Sequence[Place] = ()  # words that the pointer would leave out of the name


def pronouns_in(turns: Sequence[Turn]) -> list[Place]:
    return sorted(
        Place(number, *span)
        for number, turn in enumerate(turns)
        for span in (*find_pronouns(turn.text), *(span for span, _ in other_pronouns(turn.text)))
    )


def pointer_links(pointer: Pointer, turns: Sequence[Turn], threshold: float) -> list[Link]:
    def mention(place: Place) -> Mention:
        return Mention(*place, place.text_in(turns))

    return [
        Link(
            mention(one.pronoun),
            [*map(mention, one.antecedents)],
            one.confidence,
            one.type,
            is_exact=True,
            spare=one.spare,
        )
        for one in pointer.choose(turns, pronouns_in(turns), threshold)
    ]
