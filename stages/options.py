"""Split the ranker's dialogs into train and holdout, and give options to the rounds that have none."""

from collections.abc import Iterable, Iterator
from itertools import islice

from viscoref._formats.records import Dialog
from viscoref._formats.tables import ANSWER_COUNTS, DIALOGS, SHARD_ROWS
from viscoref._progress import progress, say
from viscoref._workspace import Workspace
from viscoref.pipelines.option_pool import OptionPool, needs_options
from viscoref.pipelines.ranking_splits import dialogs_at, split_dialogs
from viscoref.stages.publishing import publishing


def run(workspace: Workspace) -> None:
    settings, ingested = workspace.settings.options, workspace.output("ingest")
    with publishing(workspace, workspace.output("options"), settings, ["ingest"]) as work:
        splits = split_dialogs(ingested / "dialogs", settings)
        pool = OptionPool(dialogs_at(splits.train))
        val = list(DIALOGS.read_folder(ingested / "dialogs" / "val"))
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
            for name, dialogs in parts.items():
                work.summary[name] = DIALOGS.write_shards(work.output / name, "dialogs", completed(dialogs))
        counts = ({"id": answer, "count": count} for answer, count in pool.counts.most_common())
        ANSWER_COUNTS.write(work.output / "answer_counts.parquet", counts)
        work.summary.update(rounds_given_options=rounds, left_out={"in_evaluation": 0, **splits.left_out})
    say(
        f"{len(splits.train):,} dialogs to train on and {len(splits.holdout):,} held out; "
        f"{rounds:,} rounds got options; {splits.left_out['in_evaluation']:,} dialogs are kept out "
        "because they are in val or test"
    )
