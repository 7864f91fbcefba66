"""A dialog as it is being written: who has been mentioned, and how each can be referred to next."""

from collections.abc import Mapping
from dataclasses import dataclass
from random import Random

from viscoref.demo.markup import Utterance, expand, parse

ROUNDS = 10
_OBJECT_AND_POSSESSIVE = {
    "he": ("him", "his"),
    "she": ("her", "her"),
    "it": ("it", "its"),
    "they": ("them", "their"),
}


@dataclass(frozen=True)
class Entity:
    key: str
    kind: str
    nouns: tuple[str, ...]
    """What it is introduced as, then what else it may be called."""
    pronoun: str
    plural: bool = False
    determiner: str = "a"
    """Markup for the determiner and any adjective."""
    label: str | None = None
    """Its COCO class."""

    def slots(self, as_pronoun: bool = False, prefix: str = "") -> dict[str, str]:
        """The template slots for this entity.

        They are named after they/them/their, whose forms all differ.
        """
        key, noun = self.key, self.nouns[0]
        they, them, their = (
            f"{form}/{key}" for form in (self.pronoun, *_OBJECT_AND_POSSESSIVE[self.pronoun])
        )
        the = f"[{key}: the ({'|'.join((noun, *self.nouns))})]"
        # "The skier is", but of the same skier "they are".
        many = self.pronoun == "they"
        plural = many if as_pronoun else self.plural
        slots = {
            "key": key,
            "noun": noun,
            "a": f"[{key}: {self.determiner} {noun}]",
            "any": f"[{key}: {'(any|any|)' if self.plural or self.determiner == 'some' else 'a'} {noun}]",
            "the": the,
            "who": they if as_pronoun else the,
            "whom": them if as_pronoun else the,
            "is": "are" if plural else "is",
            "does": "do" if plural else "does",
            "they": they,
            "them": them,
            "their": their,
            "they_are": they + ("( are| are|'re)" if many else "( is|'s)"),
            "they_be": f"{they} {'are' if many else 'is'}",
            "they_do": f"{they} {'do' if many else 'does'}",
            "they_have": f"{they} {'have' if many else 'has'}",
            "they_look": f"{they} (look|seem|appear){'' if many else 's'}",
        }
        return {prefix + name: value for name, value in slots.items()}


class Conversation:
    def __init__(
        self, caption: str, slots: Mapping[str, str], entities: list[Entity], random: Random
    ) -> None:
        """`entities` are the caption's, its subject first."""
        self.random = random
        self.utterances: list[Utterance] = [parse(expand(caption, slots, random))]
        self.subject = entities[0]
        self.entities = list(entities)
        self._last_mention = {entity.key: (0, -place) for place, entity in enumerate(entities)}

    @property
    def rounds(self) -> int:
        return len(self.utterances) // 2

    @property
    def focus(self) -> Entity:
        return max(self.entities, key=lambda entity: self._last_mention[entity.key])

    def has_mentioned(self, key: str) -> bool:
        return key in self._last_mention

    def pronoun_is_clear(self, entity: Entity) -> bool:
        """Whether a pronoun for this entity would be unambiguous now.

        No other entity with the same pronoun may have come up since. An "it" or "they" that isn't the subject
        must also have come up in the last round.
        """
        turn, _ = last = self._last_mention[entity.key]
        rivals = (other for other in self.entities if other.pronoun == entity.pronoun)
        if any(self._last_mention[other.key] > last for other in rivals):
            return False
        if entity == self.subject or entity.pronoun in ("he", "she"):
            return True
        return turn > 0 and len(self.utterances) - turn <= 2

    def say(self, exchange: str, slots: Mapping[str, str], new: Entity | None = None) -> None:
        """Add a round, written "question ? answer", which may introduce `new`."""
        # {own} is the key of something that lives for this round only.
        text = expand(exchange, {"own": f"own{self.rounds}", **slots}, self.random)
        question, answer = text.split("?")
        for utterance in (parse(question), parse(answer)):
            for mention in (*utterance.phrases, *utterance.pronouns):
                if mention.entity:
                    self._last_mention[mention.entity] = (len(self.utterances), mention.first)
            self.utterances.append(utterance)
        if new:
            self.entities.append(new)
