"""Simulated workers, the files they would save, and a few dialogs to ask them about."""

import csv
import json

from viscoref.corpora.records import PronounType
from viscoref.survey.answers import ANSWERS_FORMAT, TYPE_NAMES
from viscoref.survey.dialogs import Answer

COLUMNS = ["survey", "worker", "question", "type", "phrases", "format"]
_ANIMALS = ["dog", "cat", "horse", "zebra", "giraffe", "cow", "sheep", "bird"]


def listed(*spans):
    return Answer(PronounType.LISTED, frozenset(spans))


def turns(number):
    animal = _ANIMALS[number % len(_ANIMALS)]
    return [
        "is it sunny",
        f"yes, and the {animal} has {number + 2} spots",
        "is it asleep",
        "no, it is eating",
        "what color is its tail",
        "brown",
    ]


def write_visdial(path, count=6, turns_of=turns):
    """Dialog n is about picture n + 1, and has four pronouns."""
    questions, answers, dialogs = [], [], []
    for number in range(count):
        texts, first = turns_of(number), len(questions)
        questions += texts[::2]
        answers += texts[1::2]
        dialogs.append(
            {
                "image_id": number + 1,
                "caption": f"a {_ANIMALS[number % len(_ANIMALS)]} near a fence",
                "dialog": [{"question": index, "answer": index} for index in range(first, len(questions))],
            }
        )
    data = {"questions": questions, "answers": answers, "dialogs": dialogs}
    path.write_text(json.dumps({"data": data}), encoding="utf-8")
    return path


def careful(dialog, question):
    """The right answers to `turns`."""
    if question.expected:
        return listed(question.expected)
    if dialog.words[question.word + 1] == "sunny":
        return Answer(PronounType.NON_REFERENTIAL)
    return listed(*(span for span in dialog.phrases if dialog.words[span[1]] in _ANIMALS))


def at_random(rng, dialog, question):
    candidates = dialog.candidates(question.word)
    kind = rng.choice(list(PronounType)[0 if candidates else 1 :])
    return listed(rng.choice(candidates)) if kind == PronounType.LISTED else Answer(kind)


def rows_of(key, worker, answer_to=careful, surveys=None):
    names = {kind: name for name, kind in TYPE_NAMES.items()}
    rows = []
    for survey in surveys or key.surveys:
        for number, question in enumerate(key.surveys[survey], 1):
            dialog = key.dialogs[question.dialog]
            answer = answer_to(dialog, question)
            phrases = " ".join(f"p{dialog.phrases.index(span) + 1}" for span in sorted(answer.antecedents))
            cells = [survey, worker, f"q{number}", names[answer.type], phrases, ANSWERS_FORMAT]
            rows.append(dict(zip(COLUMNS, cells, strict=True)))
    return rows


def save(path, rows, encoding="utf-8-sig", **dialect):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


def records_in(*paths):
    return [json.loads(line) for path in paths for line in path.read_text(encoding="utf-8").splitlines()]
