"""A marked-up dialog as a VisPro record."""

from typing import Any

from viscoref.demo.markup import Mention, Utterance

_LISTED, _UNLISTED, _NOTHING = range(3)


def vispro_record(doc_key: str, image_file: str, utterances: list[Utterance]) -> dict[str, Any]:
    sentences, speakers = [], []
    phrases: list[Mention] = []
    pronouns: list[Mention] = []
    offset = 0
    for turn, utterance in enumerate(utterances):
        speaker = "question" if turn % 2 else "answer" if turn else "caption"
        first, *rest = utterance.tokens
        tokens = [first.capitalize(), *rest, "?" if speaker == "question" else "."]
        sentences.append(tokens)
        speakers.append([speaker] * len(tokens))
        phrases += _shifted(utterance.phrases, offset)
        # VisPro doesn't label the caption's pronouns.
        pronouns += _shifted(utterance.pronouns, offset) if turn else []
        offset += len(tokens)

    caption_length = len(sentences[0])
    pronoun_info = []
    clusters: dict[str, set[Mention]] = {}
    for pronoun in pronouns:
        candidates = [phrase for phrase in phrases if phrase.last < pronoun.first]
        correct = [phrase for phrase in candidates if pronoun.entity and phrase.entity == pronoun.entity]
        if pronoun.entity and correct:
            clusters.setdefault(pronoun.entity, set()).update([pronoun, *correct])
        pronoun_info.append(
            {
                "current_pronoun": [pronoun.first, pronoun.last],
                "candidate_NPs": _spans(candidates),
                "reference_type": _LISTED if correct else _UNLISTED if pronoun.entity else _NOTHING,
                "correct_NPs": _spans(correct),
                "not_discussed": bool(correct) and correct[-1].last < caption_length,
            }
        )
    return {
        "doc_key": doc_key,
        "image_file": image_file,
        "sentences": sentences,
        "speakers": speakers,
        "clusters": sorted(_spans(list(cluster)) for cluster in clusters.values()),
        "correct_caption_NPs": _spans(list(utterances[0].phrases)),
        "pronoun_info": pronoun_info,
    }


def _shifted(mentions: tuple[Mention, ...], offset: int) -> list[Mention]:
    return [Mention(mention.first + offset, mention.last + offset, mention.entity) for mention in mentions]


def _spans(mentions: list[Mention]) -> list[list[int]]:
    return sorted([mention.first, mention.last] for mention in mentions)
