"""A resolver's boxes for a VD-Ref dialog, in the form that `score_boxes` reads."""

from bisect import bisect_right
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple, Self

from PIL.Image import Image

from viscoref.corpora.boxes import BoxedMention, BoxPrediction
from viscoref.corpora.detokenising import typed
from viscoref.corpora.records import CorefDialog
from viscoref.corpora.vispro import vd_ref_id
from viscoref.english.lexicon import LexiconAnalyser
from viscoref.models.coref.calibration import Calibration
from viscoref.models.coref.interface import ResolverNetwork
from viscoref.models.coref.object_choice import ObjectChooser
from viscoref.models.coref.referents import Referent, find_referents_and_phrases
from viscoref.models.coref.targets import overlap
from viscoref.models.vision.regions import Regions
from viscoref.pipelines.data.coref_data import phrases_in_words
from viscoref.resolving.boxes.locator import locate
from viscoref.resolving.links import DialogInput, Link
from viscoref.resolving.picture_names import with_picture_names
from viscoref.resolving.pictures import DetectedPicture
from viscoref.resolving.results import Mention


class Naming(NamedTuple):
    """The parts of a resolver, beside its network, that give an object to a pronoun with no antecedent."""

    chooser: ObjectChooser | None
    calibration: Calibration

    @classmethod
    def saved(cls, folder: Path) -> Self:
        return cls(ObjectChooser.saved(folder), Calibration.saved(folder))

    def applied(
        self, referents: list[Referent], dialog: CorefDialog, seen: DetectedPicture
    ) -> list[Referent]:
        if not self.chooser:
            return referents
        turns, places = typed(dialog)
        turns[0] = replace(turns[0], pictures=(seen.picture,))
        mentions = [Mention(*place, place.text_in(turns)) for place in places]
        links = [
            Link(
                mentions[one.word],
                [mentions[last] for _, last in one.antecedents],
                self.calibration.confidence(one.confidence, bool(one.antecedents)),
                one.type,
                one.object_class,
            )
            for one in referents
        ]
        links = with_picture_names(links, DialogInput(turns, detected={0: seen}), self.chooser, None)
        return [
            replace(one, type=link.type, object_class=link.object_class)
            for one, link in zip(referents, links, strict=True)
        ]


def predict_boxes(
    model: ResolverNetwork, naming: Naming, dialog: CorefDialog, picture: Image, regions: Regions
) -> BoxPrediction:
    """An antecedent has the boxes of its first pronoun, and any other phrase those of its own words."""
    dialog = replace(dialog, objects=regions.labels, picture_vector=regions.picture_vector)
    [(referents, phrases)] = find_referents_and_phrases(model, [dialog])
    referents = naming.applied(referents, dialog, DetectedPicture(picture, regions))
    if model.pointer:  # it finds only the phrases that pronouns refer to
        parsed = phrases_in_words(dialog, LexiconAnalyser().analyse(list(map(" ".join, dialog.sentences))))
        phrases += [span for span in parsed if not any(overlap(span, other) for other in phrases)]
    spans = [*((one.word, one.word) for one in referents), *phrases]
    found = locate(
        model.info.settings.box_finder,
        picture,
        regions,
        [(dialog, one) for one in referents],
        [(dialog, one) for one in phrases],
        aligns=not model.pointer,
    )
    instances = dict(zip(spans, found, strict=True))
    for referent in reversed(referents):
        instances |= dict.fromkeys(referent.antecedents, instances[referent.word, referent.word])
    starts, mentions = [0, *accumulate(map(len, dialog.sentences))], []
    for (first, last), own in sorted(instances.items()):
        sentence = bisect_right(starts, first) - 1
        mentions.append(
            BoxedMention(
                sentence_id=sentence,
                start=first - starts[sentence],
                end=last - starts[sentence],
                boxes=[one.in_pixels(picture.size) for one in own],
            )
        )
    return BoxPrediction(id=vd_ref_id(dialog), image=dialog.picture, size=picture.size, mentions=mentions)
