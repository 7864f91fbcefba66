"""The seconds that F-coref's network (Otmazgin et al. 2022) takes on the texts that speed.py sends it.

Its weights are random, which changes no shape, and so no time. Tokenising and batching are not counted, and
it gets the better of two batch sizes. It needs an environment of its own:

    python -m venv peer && peer/bin/pip install fastcoref==2.1.6 'transformers==4.46.*'
"""

import json
import logging
import os
import sys
import tempfile
import time

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import datasets.arrow_dataset
import spacy
from fastcoref import FCoref
from fastcoref.coref_models.modeling_fcoref import FCorefModel
from transformers import AutoConfig, AutoTokenizer

ENCODER = "FacebookAI/roberta-base"
HEAD = {"ffnn_size": 1024, "top_lambda": 0.25, "max_span_length": 30, "max_segment_len": 512}
SUBWORDS_IN_BATCH = (1000, 10_000)  # the second is its default


def untrained() -> FCoref:
    config = AutoConfig.from_pretrained(ENCODER, num_hidden_layers=6)
    config.coref_head = HEAD | {"dropout_prob": 0.3, "max_doc_len": None}
    with tempfile.TemporaryDirectory() as folder:
        FCorefModel(config).save_pretrained(folder)
        AutoTokenizer.from_pretrained(ENCODER).save_pretrained(folder)
        return FCoref(folder, device="cpu", nlp=spacy.blank("en"), enable_progress_bar=False)


def seconds(model: FCoref, texts: list[str], subwords_in_batch: int) -> float:
    batches = list(model._prepare_batches(model._create_dataset(texts, False), subwords_in_batch))
    start = time.perf_counter()
    for batch in batches:
        model._batch_inference(batch)
    return time.perf_counter() - start


if __name__ == "__main__":
    logging.disable(logging.INFO)
    datasets.disable_progress_bars()
    # The library can't hash spaCy's pipeline, and nothing here is cached.
    datasets.arrow_dataset.update_fingerprint = datasets.arrow_dataset.generate_fingerprint = lambda *_: (
        "none"
    )
    datasets.fingerprint.update_fingerprint = lambda *_: "none"
    sets, model = json.load(sys.stdin), untrained()
    model.model.eval()
    seconds(model, sets["short"][:3], SUBWORDS_IN_BATCH[0])  # to warm up
    times = {
        size: {
            "call": sum(seconds(model, [text], SUBWORDS_IN_BATCH[1]) for text in texts),
            "all": min(seconds(model, texts, batch) for batch in SUBWORDS_IN_BATCH),
        }
        for size, texts in sets.items()
    }
    print(json.dumps(times))
