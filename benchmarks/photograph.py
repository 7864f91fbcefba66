"""How long `resolve` takes for a photograph and its question, beside the detector alone.

Both start from a JPEG's bytes, with the models loaded. The photographs are scikit-image's, at --side pixels.
A thing that only the picture names may need no box finder, and one that the text describes does.
"""

import argparse
import io
import json
import os
from functools import partial

import skimage.data
import torch
from latency import timed
from PIL import Image, ImageOps

from viscoref import Dialog, Resolver
from viscoref.core.model_info import CorefInfo, read_info
from viscoref.pipelines.tracking.locate import resolver_folder
from viscoref.resolving.pictures import detect_in

CASES = {
    "chelsea": ("A striped cat.", "Is it asleep?"),
    "astronaut": ("An astronaut with a helmet.", "Is she smiling?"),
    "coffee": ("A saucer with a spoon.", "Is it full?"),
}


def jpeg(name: str, side: int) -> bytes:
    content = io.BytesIO()
    ImageOps.contain(Image.fromarray(getattr(skimage.data, name)()), (side, side)).save(content, "JPEG")
    return content.getvalue()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="ready")
    parser.add_argument("--side", type=int, default=1280)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()

    resolver, info = Resolver(arguments.model), read_info(resolver_folder(arguments.model), CorefInfo)
    cases = [(jpeg(name, arguments.side), *texts) for name, texts in CASES.items()] * arguments.rounds
    calls = {
        "detector_ms": [partial(detect_in, photo, info.detect) for photo, _, _ in cases],
        "question_ms": [
            partial(resolver.resolve, Dialog([asked], picture=photo)) for photo, _, asked in cases
        ],
        "with_caption_ms": [
            partial(resolver.resolve, Dialog([asked], caption=caption, picture=photo))
            for photo, caption, asked in cases
        ],
    }
    figures = {"cores": len(os.sched_getaffinity(0)), "threads": torch.get_num_threads()}
    print(json.dumps(figures | {name: timed(own) for name, own in calls.items()}))
