"""A resolver's boxes for a VD-Ref dialog, in the form that `score_boxes` reads."""

from bisect import bisect_right
from dataclasses import replace
from itertools import accumulate

from PIL.Image import Image

from viscoref.corpora.boxes import BoxedMention, BoxPrediction
from viscoref.corpora.records import CorefDialog
from viscoref.corpora.vispro import vd_ref_id
from viscoref.english.lexicon import LexiconAnalyser
from viscoref.models.coref.interface import ResolverNetwork
from viscoref.models.coref.referents import find_referents_and_phrases
from viscoref.models.coref.targets import overlap
from viscoref.models.vision.regions import Regions
from viscoref.pipelines.data.coref_data import phrases_in_words
from viscoref.resolving.boxes.locator import locate


def predict_boxes(
    model: ResolverNetwork, dialog: CorefDialog, picture: Image, regions: Regions
) -> BoxPrediction:
    """An antecedent has the boxes of its first pronoun, and any other phrase those of its own words."""
    dialog = replace(dialog, objects=regions.labels, picture_vector=regions.picture_vector)
    [(referents, phrases)] = find_referents_and_phrases(model, [dialog])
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
