"""Dialogs about a composed scene. Half of the rounds ask what only its picture shows."""

from dataclasses import dataclass
from random import Random

from viscoref.demo import scene_templates as templates
from viscoref.demo.conversation import ROUNDS, Conversation, Entity
from viscoref.demo.markup import Utterance, parse
from viscoref.demo.pictures import Scene

_USUAL_WORDING_SHARE = 0.85
_FOLLOW_UP_SHARE = 0.2


@dataclass(frozen=True)
class Round:
    topic: str
    """Rounds on one topic hold each other's most plausible wrong answers."""
    paraphrases: tuple[str, ...] = ()


@dataclass(frozen=True)
class SceneDialog:
    scene: Scene
    utterances: list[Utterance]
    rounds: list[Round]


def visible_facts(scene: Scene) -> dict[str, str]:
    return {
        "background": scene.background,
        "time": "night" if scene.night else "day",
        "color": "color" if scene.in_color else "grey",
        "other": scene.other or "nothing",
        "side": "left" if scene.subject_on_left else "right",
    }


def talk_about(scene: Scene, random: Random) -> SceneDialog:
    writer = _Writer(scene, random)
    facts = list(visible_facts(scene).items())
    random.shuffle(facts)
    visible_rounds = random.sample(range(ROUNDS), len(facts))
    last_fact = None
    for number in range(ROUNDS):
        if number in visible_rounds:
            topic, last_fact = facts.pop()
            writer.ask_visible(topic, last_fact)
        else:
            writer.ask_known(last_fact)
            last_fact = None
    return SceneDialog(scene, writer.talk.utterances, writer.rounds)


class _Writer:
    def __init__(self, scene: Scene, random: Random) -> None:
        self.random = random
        self.pronoun_share = random.choice((0.1, 0.4, 0.95))
        self.rounds: list[Round] = []
        subject = templates.ENTITIES[scene.subject]
        caption = random.choice(templates.CAPTIONS)
        choices = {"city": templates.CITIES, "occasion": templates.OCCASIONS, "relative": templates.RELATIVES}
        self.told = {slot: random.choice(words.split()) for slot, words in choices.items() if slot in caption}
        phrase = subject.slots()["a"]
        if scene.subject in templates.NAMES:
            self.told["name"] = random.choice(templates.NAMES[scene.subject].split())
            phrase = f"{phrase.removesuffix(']')} (named|called) {self.told['name']}]"
        self.talk = Conversation(caption, {"subject": phrase, **self.told}, [subject], random)
        self.unasked_slots = list(self.told)
        self.unasked = {key: list(exchanges) for key, exchanges in templates.ABOUT.items()}

    def ask_visible(self, topic: str, fact: str) -> None:
        question, answers = templates.VISIBLE[topic]
        usual, rare = answers[fact]
        answer = usual if self.random.random() < _USUAL_WORDING_SHARE else rare
        self.talk.say(f"{question} ? {answer}", self._slots(self.talk.subject), templates.ENTITIES.get(fact))
        self.rounds.append(Round(topic, tuple(parse(wording).text for wording in answers[fact])))

    def ask_known(self, last_fact: str | None) -> None:
        """Ask what the caption or an earlier round settles."""
        entity = self.talk.focus if self.random.random() < 0.6 else self.talk.subject
        if last_fact in templates.FOLLOW_UPS and self.random.random() < _FOLLOW_UP_SHARE:
            topic, exchange = "follow-up", templates.FOLLOW_UPS[last_fact]
        elif entity == self.talk.subject and self.unasked_slots and self.random.random() < 0.55:
            topic = self.unasked_slots.pop(self.random.randrange(len(self.unasked_slots)))
            exchange = templates.FROM_CAPTION[topic]
        else:
            # A question that says only "its tail" needs the pronoun to be clear.
            clear, unasked = self.talk.pronoun_is_clear(entity), self.unasked[entity.key]
            topic, exchange = (
                "subject",
                self.random.choice([line for line in unasked if clear or "{who" in line]),
            )
            unasked.remove(exchange)
        self.talk.say(exchange, self._slots(entity))
        self.rounds.append(Round(topic))

    def _slots(self, entity: Entity) -> dict[str, str]:
        wants_pronoun = self.random.random() < self.pronoun_share
        picture = "[picture: (the|this) (picture|photo|image)]"
        if wants_pronoun:
            picture = "it/picture" if self.talk.has_mentioned("picture") else "it/-"
        as_pronoun = wants_pronoun and self.talk.pronoun_is_clear(entity)
        return entity.slots(as_pronoun) | self.told | {"picture": picture}
