"""Dialogs about everyday scenes that have no picture, only the labels that a detector might give it."""

from dataclasses import dataclass, replace
from random import Random

from viscoref.corpora.coco import CLASS_IDS
from viscoref.demo import story_templates as templates
from viscoref.demo.conversation import ROUNDS, Conversation, Entity
from viscoref.demo.markup import Utterance
from viscoref.demo.vocabulary import ADJECTIVES, CLOTHES, EXTRAS, PEOPLE, SETTINGS, THINGS
from viscoref.english.plurals import plural_of

_ANIMATE = (*PEOPLE, "animal")
_PLACES = ("room", "area")
_MISSED_LABEL_SHARE, _FALSE_LABEL_SHARE = 0.06, 0.2
# In these stories the subject is only ever a pronoun, so that its one antecedent is in the caption.
# Under the pool protocol, a label such as "zebra" is then all that tells which phrase it is.
_UNNAMED_SUBJECT_SHARE, _UNNAMED_LABELLED_THING_SHARE = 0.06, 0.45


@dataclass(frozen=True)
class Story:
    utterances: list[Utterance]
    detected: list[int]
    """COCO class ids."""


def tell_story(random: Random) -> Story:
    teller = _Teller(random)
    moves = {
        teller.discuss: 48,
        teller.introduce: 17,
        teller.deny: 11,
        teller.ask_ambient: 12,
        teller.ask_of_picture: 6,
        teller.rename: 5,
        teller.ask_unlisted: 5,
    }
    # A move that has nothing left to say adds no round.
    while teller.talk.rounds < ROUNDS:
        if teller.just_introduced and random.random() < 0.65:
            teller.discuss(teller.talk.entities[-1])
        else:
            random.choices(list(moves), list(moves.values()))[0]()
    return Story(teller.talk.utterances, teller.detected())


class _Teller:
    def __init__(self, random: Random) -> None:
        self.random = random
        self.setting = random.choice(SETTINGS)
        self.taken: list[str] = []
        self.said: list[tuple[str, str]] = []
        self.just_introduced = False
        self.pronoun_share = random.uniform(0.35, 0.85)
        self.at, place = random.choice(self.setting.places).split(" ", 1)
        self.outdoors = THINGS[place].kind == "area"
        self.talk = self._open(self._entity(place, plural_share=0))
        labelled_thing = self.talk.subject.label not in (None, "person")
        share = _UNNAMED_LABELLED_THING_SHARE if labelled_thing else _UNNAMED_SUBJECT_SHARE
        self.never_names_subject = random.random() < share

    def discuss(self, entity: Entity | None = None) -> None:
        entity = entity or self._topic()
        exchanges = templates.ABOUT[entity.kind]
        if self.talk.pronoun_is_clear(entity):
            if entity.kind not in (*PEOPLE, *_PLACES, "clothes") and self.random.random() < 0.4:
                exchanges = templates.ANY_THING
        elif entity == self.talk.subject and entity.kind in _ANIMATE and self.random.random() < 0.4:
            # What is asked, not recency, tells who is meant.
            self._say(exchanges, entity, as_pronoun=True)
            return
        self._say(exchanges, entity)

    def introduce(self) -> None:
        owner = self._topic()
        source, names = "scenery", (*self.setting.things, *self.setting.people[:4])
        if owner.kind in PEOPLE and self.random.random() < 0.65:
            source, names = "clothes", CLOTHES
        elif owner.kind in EXTRAS and self.random.random() < 0.35:
            source, names = "extra", EXTRAS[owner.kind]
        if free := [name for name in names if name not in self.taken]:
            new = self._entity(self.random.choice(free), plural_share=0 if source == "clothes" else 0.35)
            self._say(templates.INTRODUCTIONS[source], owner, new=new)

    def deny(self) -> None:
        if free := [name for name in self.setting.things if name not in self.taken]:
            absent = self._entity(self.random.choice(free), plural_share=0.6)
            self._say(templates.DENIALS, extra=absent.slots(prefix="new_"))

    def rename(self) -> None:
        if not self.never_names_subject and self.talk.subject.determiner != "some":
            self._say(templates.RENAMINGS, self.talk.subject, as_pronoun=False)

    def ask_ambient(self) -> None:
        self._say(
            templates.AMBIENT["outdoors" if self.outdoors and self.random.random() < 0.6 else "anywhere"]
        )

    def ask_of_picture(self) -> None:
        self._say(templates.PICTURE)

    def ask_unlisted(self) -> None:
        living = [entity for entity in self.talk.entities if entity.kind in _ANIMATE]
        meant = "pair" if len(living) == 2 else self.random.choice(("surroundings", "surroundings", "staff"))
        they_is_taken = any(entity.pronoun == "they" for entity in self.talk.entities)
        self._say(templates.UNLISTED["surroundings" if they_is_taken else meant])

    def detected(self) -> list[int]:
        labels = [entity.label for entity in self.talk.entities if self.random.random() > _MISSED_LABEL_SHARE]
        unmentioned = [name for name in self.setting.things if name not in self.taken]
        labels += [THINGS[name].label for name in unmentioned if self.random.random() < 0.12]
        if self.random.random() < _FALSE_LABEL_SHARE:
            labels.append(self.random.choice(list(CLASS_IDS)))
        return sorted({CLASS_IDS[label] for label in labels if label})

    def _open(self, place: Entity) -> Conversation:
        random, setting = self.random, self.setting
        shape = random.choices(("people", "thing", "place"), (45, 49, 6 if place.kind in _PLACES else 0))[0]
        activity, tool = random.choice(setting.activities).split(": ")
        roles = {}
        if shape == "people":
            roles["other_"] = self._entity(tool, plural_share=0.05)
            roles[""] = self._pick(setting.people, plural_share=0.3)
            roles["partner_"] = self._pick(setting.people, plural_share=0)
            roles["clothes_"] = self._pick(CLOTHES, plural_share=0)
        else:
            # Captions are mostly about what COCO catalogues, and above all about animals and vehicles.
            catalogued = [name for name in setting.things if THINGS[name].label]
            lively = [name for name in catalogued if THINGS[name].kind in ("animal", "vehicle")]
            subjects = (*setting.things, *catalogued * 2, *lively * 3)
            roles[""] = place if shape == "place" else self._pick(subjects, plural_share=0.35)
            roles["other_"] = self._pick(setting.things, plural_share=0.25)
        roles |= {"third_": self._pick(setting.things, plural_share=0.3), "place_": place}
        caption = random.choice(templates.CAPTIONS[shape])
        rests = templates.RESTS.get(roles[""].kind, templates.RESTS["other"])
        slots = templates.WORDS | {"activity": activity, "at": self.at, "rests": rests}
        for prefix, entity in roles.items():
            slots |= entity.slots(prefix=prefix)
        others = [entity for prefix, entity in roles.items() if prefix and "{" + prefix in caption]
        return Conversation(caption, slots, [roles[""], *others], random)

    def _pick(self, names: tuple[str, ...], plural_share: float) -> Entity:
        return self._entity(
            self.random.choice([name for name in names if name not in self.taken]), plural_share
        )

    def _entity(self, name: str, plural_share: float) -> Entity:
        random, thing = self.random, THINGS[name]
        self.taken.append(name)
        nouns = list(thing.nouns)
        if thing.kind not in PEOPLE and random.random() < 0.3:
            random.shuffle(nouns)
        if thing.kind == "animal":
            nouns.append("animal")
        adjectives = ADJECTIVES.get("people" if thing.kind in PEOPLE else thing.kind, ADJECTIVES["other"])
        adjective = f"(({adjectives})||)"
        entity = Entity(f"thing{len(self.taken)}", thing.kind, tuple(nouns), "it", label=thing.label)
        if thing.mass:
            return replace(entity, determiner="some")
        if thing.always_plural:
            return replace(entity, pronoun="they", plural=True, determiner=f"(some|) {adjective}")
        if random.random() < plural_share:
            groups = "|a group of|a couple of" if thing.kind in _ANIMATE else "|a bunch of"
            determiner = f"(2|2|3|some|several|many|a few|{groups}) {adjective}"
            plurals = tuple(plural_of(noun) for noun in nouns)
            return replace(entity, nouns=plurals, pronoun="they", plural=True, determiner=determiner)
        pronouns = {
            "man": ["he"],
            "woman": ["she"],
            "person": ["he", "he", "he", "she", "she", "they"],
            "animal": ["it", "it", "it", "it", "he", "he", "she"],
        }
        return replace(
            entity, pronoun=random.choice(pronouns.get(thing.kind, ["it"])), determiner=f"a {adjective}"
        )

    def _topic(self) -> Entity:
        talk = self.talk
        return self.random.choices(
            (talk.focus, talk.subject, self.random.choice(talk.entities)), (35, 40, 25)
        )[0]

    def _say(
        self,
        exchanges: tuple[str, ...],
        entity: Entity | None = None,
        as_pronoun: bool | None = None,
        new: Entity | None = None,
        extra: dict[str, str] | None = None,
    ) -> None:
        """Say one of the exchanges that fits `entity` and hasn't been said of it."""
        self.just_introduced = False
        slots = templates.WORDS | (extra or {})
        slots["inside"] = "(outside|outdoors)" if self.outdoors else "(inside|indoors)"
        slots["picture_it"] = "it/picture" if self.talk.has_mentioned("picture") else "it/-"
        key = entity.key if entity else ""
        fitting = [exchange for exchange in exchanges if (key, exchange) not in self.said]
        if entity:
            clear = self.talk.pronoun_is_clear(entity)
            unnamed = self.never_names_subject and entity == self.talk.subject
            if as_pronoun is None:
                as_pronoun = clear and (unnamed or self.random.random() < self.pronoun_share)
            if unnamed and not as_pronoun:
                return
            slots |= entity.slots(as_pronoun)
            fitting = [exchange for exchange in fitting if _fits(exchange, entity, clear or as_pronoun)]
        if not fitting:
            return
        exchange = self.random.choice(fitting)
        self.said.append((key, exchange))
        slots |= new.slots(prefix="new_") if new else {}
        self.talk.say(exchange.removeprefix("one:").removeprefix("many:"), slots, new)
        self.just_introduced = new is not None


def _fits(exchange: str, entity: Entity, pronoun_is_clear: bool) -> bool:
    if exchange.startswith("one:" if entity.plural else "many:"):
        return False
    question = exchange.split("?")[0]
    return pronoun_is_clear or "{their}" not in question or "{who" in question
