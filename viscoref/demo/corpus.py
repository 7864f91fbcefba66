"""Writing the demo corpus, under the official files' names and in their formats."""

import json
from collections.abc import Iterable
from itertools import count, cycle, islice
from pathlib import Path
from random import Random
from typing import Any

from viscoref.core.files import seed_from, whole_file
from viscoref.core.settings import DemoSettings
from viscoref.demo import visdial
from viscoref.demo.markup import Utterance
from viscoref.demo.pictures import Scene, draw, random_scene
from viscoref.demo.scene_dialogs import SceneDialog, talk_about
from viscoref.demo.stories import tell_story
from viscoref.demo.vispro import vispro_record

# Above every id of COCO and VisDial, so that real files can be used beside these.
FIRST_IMAGE_ID = 900_000_000
TEST_PICTURES = 4
VAL_COREF_DIALOGS, TEST_COREF_DIALOGS = 40, 120
_TRAIN, _VAL, _TEST = "COCO_train2014", "VisualDialog_val2018", "VisualDialog_test2018"
# Options come from dialogs of their own, so that there are enough however small the training file is.
_OPTION_DIALOGS = 400


def write_demo_corpus(folder: Path, settings: DemoSettings) -> None:
    """Write the corpus into `folder`. The same settings give the same bytes."""
    writer = _Writer(folder, settings.seed)
    train = writer.pictures(_TRAIN, settings.train_pictures)
    val = writer.pictures(_VAL, settings.evaluation_pictures)
    test = writer.pictures(_TEST, TEST_PICTURES)
    writer.visdial(islice(cycle(train), settings.ranking_dialogs), val, test)
    quarter = len(val) // 4
    writer.vispro("train", settings.coref_dialogs, _TRAIN, train)
    writer.vispro("val", VAL_COREF_DIALOGS, _VAL, val[:quarter])
    writer.vispro("test", TEST_COREF_DIALOGS, _VAL, val[quarter:])


class _Writer:
    def __init__(self, folder: Path, seed: int) -> None:
        self._folder = folder
        self._seed = seed
        self._image_ids = count(FIRST_IMAGE_ID)
        self._dialog_texts: set[tuple[str, ...]] = set()

    def pictures(self, prefix: str, number: int) -> list[Scene]:
        random = self._random(prefix)
        scenes = [random_scene(image_id, random) for image_id in islice(self._image_ids, number)]
        for scene in scenes:
            with whole_file(self._folder / "images" / _picture_name(prefix, scene.image_id)) as draft:
                draw(scene, random).save(draft, "JPEG", quality=88)
        return scenes

    def visdial(self, train: Iterable[Scene], val: list[Scene], test: list[Scene]) -> None:
        random = self._random("options")
        pool = visdial.AnswerPool(talk_about(random_scene(0, random), random) for _ in range(_OPTION_DIALOGS))
        val_file, dense = visdial.val_files(self._dialogs(val, "visdial val"), pool, random)
        test_file = visdial.unanswered_file(self._dialogs(test, "visdial test"), pool, random)
        self._write("visdial_1.0_train.json", [visdial.train_file(self._dialogs(train, "visdial train"))])
        self._write("visdial_1.0_val.json", [val_file])
        self._write("visdial_1.0_val_dense_annotations.json", [dense])
        self._write("visdial_1.0_test.json", [test_file])

    def vispro(self, split: str, number: int, prefix: str, scenes: list[Scene]) -> None:
        """A dialog for each scene, as far as `number` allows, and stories without a picture for the rest."""

        def record(prefix: str, image_id: int, utterances: list[Utterance]) -> dict[str, Any]:
            return vispro_record(f"dl:{split}:{image_id}", _picture_name(prefix, image_id), utterances)

        dialogs = self._dialogs(scenes[:number], f"vispro {split}")
        records = [record(prefix, dialog.scene.image_id, dialog.utterances) for dialog in dialogs]
        random = self._random(f"stories {split}")
        while len(records) < number:
            story = tell_story(random)
            if self._is_new(story.utterances):
                labels = {"object_detection": story.detected}
                records.append(record(_TRAIN, next(self._image_ids), story.utterances) | labels)
        # So that the first records of a file are a fair sample of it.
        random.shuffle(records)
        self._write(f"{split}.vispro.1.1.jsonlines", records)

    def _dialogs(self, scenes: Iterable[Scene], purpose: str) -> list[SceneDialog]:
        random = self._random(purpose)
        dialogs = []
        for scene in scenes:
            dialog = talk_about(scene, random)
            while not self._is_new(dialog.utterances):
                dialog = talk_about(scene, random)
            dialogs.append(dialog)
        return dialogs

    def _is_new(self, utterances: list[Utterance]) -> bool:
        text = tuple(utterance.text for utterance in utterances[1:])
        is_new = text not in self._dialog_texts
        self._dialog_texts.add(text)
        return is_new

    def _random(self, purpose: str) -> Random:
        return Random(seed_from("demo", self._seed, purpose))

    def _write(self, name: str, values: list[Any]) -> None:
        with whole_file(self._folder / name) as draft:
            draft.write_bytes("".join(json.dumps(value) + "\n" for value in values).encode())


def _picture_name(prefix: str, image_id: int) -> str:
    return f"{prefix}_{image_id:012d}.jpg"
