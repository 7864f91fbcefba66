"""Split the ranker's dialogs into train and holdout, and give options to the rounds that have none."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from viscoref._files import remove
from viscoref._formats.records import Dialog
from viscoref._formats.tables import DIALOGS, RELEVANCE, SHARD_ROWS
from viscoref._progress import progress, say, warn
from viscoref._settings import OptionsSettings
from viscoref._workspace import Workspace
from viscoref.pipelines.dense_labels import DENSE_FILE, usable_labels
from viscoref.pipelines.option_pool import OptionPool, TooFewDialogs, needs_options, write_answer_counts
from viscoref.pipelines.ranking_splits import dialogs_at, split_dialogs
from viscoref.stages.publishing import Work, publishing


def run(workspace: Workspace) -> None:
    settings = workspace.settings.options
    with publishing(workspace, workspace.output("options"), settings, ["ingest"]) as work:
        work.summary.update(train=0, holdout=0, val=0, rounds_given_options=0, left_out={"in_evaluation": 0})
        try:
            _write_splits(workspace.output("ingest") / "dialogs", settings, work)
        except TooFewDialogs as error:
            if workspace.settings.run.dialog:
                raise
            remove(work.output)
            warn(f"the ranker is switched off, and could not be trained: {error}")
    say(
        "{train:,} dialogs to train on and {holdout:,} held out; {rounds_given_options:,} rounds got "
        "options; {left_out[in_evaluation]:,} dialogs are kept out because they are in val or test".format(
            **work.summary
        )
    )


def _write_splits(ingested: Path, settings: OptionsSettings, work: Work) -> None:
    splits = split_dialogs(ingested, settings)
    pool = OptionPool(dialogs_at(splits.train))
    val = list(DIALOGS.read_folder(ingested / "val"))
    done = rounds = 0

    def completed(dialogs: Iterable[Dialog]) -> Iterator[Dialog]:
        nonlocal done, rounds
        remaining = iter(dialogs)
        while shard := list(islice(remaining, SHARD_ROWS)):
            yield from pool.complete(shard, settings.seed)
            done += len(shard)
            rounds += sum(needs_options(round_) for dialog in shard for round_ in dialog.rounds)
            update(done, "")

    parts = {"train": dialogs_at(splits.train), "holdout": dialogs_at(splits.holdout), "val": iter(val)}
    with progress("dialogs", len(splits.train) + len(splits.holdout) + len(val)) as update:
        sizes = {
            name: DIALOGS.write_shards(work.output / name, "dialogs", completed(dialogs))
            for name, dialogs in parts.items()
        }
    write_answer_counts(work.output, pool.counts)
    graded = RELEVANCE.read_folder(ingested.parent / "relevance" / "train")
    RELEVANCE.write(work.output / DENSE_FILE, usable_labels(graded, dialogs_at(splits.train)))
    work.summary.update(sizes, rounds_given_options=rounds)
    work.summary["left_out"].update(splits.left_out)
