"""One side of loader.py. It runs with the first release's code too, so it uses only what both have."""

import hashlib
import json
import sys
import time
from pathlib import Path

import pyarrow.parquet as pq

from viscoref.pipelines.training import dialog


def known_part(section: type, values: dict) -> dict:
    """The values without the settings that this code doesn't have."""
    fields = section.model_fields
    return {
        name: known_part(fields[name].annotation, value) if isinstance(value, dict) else value
        for name, value in values.items()
        if name in fields
    }


def main(folder: Path, detected: Path, steps: int) -> None:
    info = dialog.DialogInfo(**known_part(dialog.DialogInfo, json.loads((folder / "model.json").read_text())))
    sample = pq.read_table(detected / "index.parquet")["picture"].to_pylist()[:4]
    task = dialog.DialogTask(info, folder / "options", folder / "analyse", detected, sample)
    # On torch's meta device, which holds no numbers, a model asks for its batches as it does on a GPU.
    model, size = task.build_model().to("meta"), info.settings.batch_size
    digest, seconds, cpu_seconds = hashlib.sha256(), 0.0, 0.0
    for step in range(steps):
        started, cpu_started = time.perf_counter(), time.process_time()
        batch = task.batch(model, step, range(step * size, (step + 1) * size))
        seconds += time.perf_counter() - started
        cpu_seconds += time.process_time() - cpu_started
        packed = batch.packed
        for part in (*packed[:6], packed.features, *batch.answers, *batch.words, *batch.tags, *batch.regions):
            digest.update(part.contiguous().numpy())
    figures = {"seconds": seconds, "cpu_seconds": cpu_seconds, "dialogs_per_second": steps * size / seconds}
    print(json.dumps(figures | {"digest": digest.hexdigest()}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
