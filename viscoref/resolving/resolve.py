"""The one way to resolve a dialog. `Resolver`, evaluation and the retraining gate all call it."""

from collections.abc import Sequence
from dataclasses import replace

from viscoref.core.errors import InputError
from viscoref.corpora.records import PronounType
from viscoref.dialogs.turns import Turn
from viscoref.english.language import english_turns
from viscoref.models.coref.pointer.choosing import Pointer
from viscoref.resolving.links import DialogInput, Link, pointer_links, pronouns_in
from viscoref.resolving.loading import LoadedResolver
from viscoref.resolving.results import DetectedObject, Mention, Pronoun, ReferenceType, Resolution
from viscoref.resolving.rewriter import RewriteOptions, rewrite, whole_antecedent

MAX_PRONOUNS = 4000
_TYPES: dict[PronounType, ReferenceType] = {
    PronounType.LISTED: "listed",
    PronounType.UNLISTED: "unlisted",
    PronounType.NON_REFERENTIAL: "non_referential",
}


def check_size(turns: Sequence[Turn]) -> None:
    # A pronoun and the space after it take three characters, so most dialogs needn't be searched.
    may_exceed = sum(len(turn.text) + 1 for turn in turns) > 3 * MAX_PRONOUNS
    if may_exceed and (count := len(pronouns_in(turns))) > MAX_PRONOUNS:
        raise InputError(f"the dialog has {count:,} pronouns, and the limit is {MAX_PRONOUNS:,}; split it")


def resolve(
    model: LoadedResolver, dialogs: Sequence[DialogInput], options: RewriteOptions | None = None
) -> list[Resolution]:
    options = options or RewriteOptions()
    if isinstance(model.reader, Pointer):
        threshold = model.info.settings.further_antecedent_threshold
        found = model.with_pointer(lambda pointer, one: pointer_links(pointer, one.turns, threshold), dialogs)
    else:
        from viscoref.resolving.passages import passage_links

        found = passage_links(model.reader, dialogs)
    return [_resolution(model, *one, options) for one in zip(dialogs, found, strict=True)]


def _resolution(
    model: LoadedResolver, dialog: DialogInput, links: list[Link], options: RewriteOptions
) -> Resolution:
    is_english = english_turns([turn.text for turn in dialog.turns]) if links else []
    links = [
        one._replace(confidence=model.calibration.confidence(one.confidence, bool(one.antecedents)))
        for one in links
        if is_english[one.pronoun.turn]
    ]
    if dialog.detected and (chooser := model.object_chooser):
        from viscoref.resolving.picture_names import with_picture_names

        links = with_picture_names(links, dialog, chooser, options.min_confidence)
    if options.min_confidence is None:
        options = replace(options, min_confidence=model.calibration.min_confidence)
    in_view = dialog.objects is not None
    texts, outcomes = rewrite(dialog.turns, links, options, dialog.speaker_count, in_view)
    pronouns = [
        Pronoun(
            **vars(replace(link.pronoun, objects=objects)),
            type=_TYPES[link.type],
            antecedents=[replace(one, objects=objects) for one in _whole_antecedents(dialog.turns, link)],
            object=objects[0] if objects else None,
            confidence=link.confidence,
            unchanged=outcome.unchanged,
            name=outcome.name,
            named_from="picture" if link.seen else "text" if outcome.name else None,
        )
        for link, outcome, objects in zip(links, outcomes, _objects(model, dialog, links), strict=True)
    ]
    return Resolution(pronouns, texts, picture_errors=list(dialog.picture_errors))


def _whole_antecedents(turns: Sequence[Turn], link: Link) -> list[Mention]:
    """In reading order, with "Nora and Felix" as one."""
    whole = {whole_antecedent(turns, link, one) or one for one in link.antecedents}
    earlier = {one for one in whole if (one.turn, one.end) <= (link.pronoun.turn, link.pronoun.start)}
    return sorted(earlier or set(link.antecedents), key=lambda one: (one.turn, one.start))


def _objects(model: LoadedResolver, dialog: DialogInput, links: list[Link]) -> list[list[DetectedObject]]:
    if not dialog.detected:
        return [[] for _ in links]
    from viscoref.resolving.boxes.locator import objects_of

    return objects_of(links, dialog, model.info.settings.box_finder)
