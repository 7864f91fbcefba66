"""Split the ranker's dialogs into train and holdout, and give options to the rounds that have none."""

from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from viscoref.core.paths import Workspace
from viscoref.core.progress import counted, say, warn
from viscoref.core.settings import OptionsSettings
from viscoref.corpora.tables import DIALOGS, RELEVANCE, SHARD_ROWS
from viscoref.pipelines.data.dense_labels import DENSE_FILE, graded_dialogs, usable_labels
from viscoref.pipelines.data.option_pool import OptionPool, TooFewDialogs, write_answer_counts
from viscoref.pipelines.data.ranking_splits import every_place, split_dialogs, tables_at, texts_at
from viscoref.pipelines.runtime.steps import ThisProcess, run_step
from viscoref.stages._publishing import Work, publishing


def run(workspace: Workspace) -> None:
    settings = workspace.settings.options
    with publishing(__name__, workspace, workspace.output("options"), settings, ["ingest"]) as work:
        work.summary.update(train=0, holdout=0, val=0, rounds_given_options=0, left_out={"in_evaluation": 0})
        try:
            _write_splits(workspace.output("ingest") / "dialogs", settings, work)
        except TooFewDialogs as error:
            if workspace.settings.run.dialog:
                raise
            warn(f"the ranker is switched off, and could not be trained: {error}")
    counts = work.summary
    say(
        f"{counted(counts['train'], 'dialog')} to train on and {counts['holdout']:,} held out; "
        f"{counted(counts['rounds_given_options'], 'round')} got options; "
        f"{counted(counts['left_out']['in_evaluation'], 'dialog is', 'dialogs are')} kept out for being in "
        "val or test"
    )


def _write_splits(ingested: Path, settings: OptionsSettings, work: Work) -> None:
    splits = split_dialogs(ingested, settings)
    pool = OptionPool(texts_at(splits.train))
    parts = {"train": splits.train, "holdout": splits.holdout, "val": every_place(ingested / "val")}
    planned = {
        f"{part}-{start // SHARD_ROWS:05d}": ordered[start : start + SHARD_ROWS]
        for part, ordered in ((part, sorted(places)) for part, places in parts.items())
        for start in range(0, len(ordered), SHARD_ROWS)
    }

    def write(name: str, output: Path) -> Counter[str]:
        part, number = name.split("-")
        table = pa.concat_tables(tables_at(planned[name])).cast(DIALOGS.schema).combine_chunks()
        target, rounds = output / part / f"dialogs-{number}.parquet", table["rounds"].chunk(0).flatten()
        lacking = pc.and_(rounds.field("options").is_null(), rounds.field("answer").is_valid()).true_count
        if lacking:
            DIALOGS.write(
                target, pool.complete(list(map(DIALOGS.from_row, table.to_pylist())), settings.seed)
            )
        else:
            DIALOGS.write_arrow(target, table)
        return Counter({part: len(table), "rounds_given_options": lacking})

    names = {name: name for name in planned}
    work.summary.update(run_step(write, names, work.finished_shards, ThisProcess(), work.output))
    work.summary["left_out"].update(splits.left_out)
    write_answer_counts(work.output, pool.counts)
    graded = list(RELEVANCE.read_folder(ingested.parent / "relevance" / "train"))
    dialogs = graded_dialogs(tables_at(splits.train), {label.picture for label in graded})
    RELEVANCE.write(work.output / DENSE_FILE, usable_labels(graded, dialogs))
