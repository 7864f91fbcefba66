"""Fit one variant of the resolver."""

from viscoref._formats.model_info import CorefInfo
from viscoref._progress import say
from viscoref._workspace import Workspace
from viscoref.pipelines.coref_data import load_coref_data
from viscoref.pipelines.region_store import RegionStore
from viscoref.pipelines.training.coref import CorefTask
from viscoref.stages.publishing import Work, publishing
from viscoref.stages.training import train


def run(workspace: Workspace, variant: str) -> None:
    settings, inputs = workspace.settings.coref_variant(variant), ("ingest", "analyse", "detect")
    with publishing(workspace, workspace.output("train_coref", variant), settings, inputs) as work:
        task = build_task(workspace, variant, work)
        upstream = {
            "analyse": workspace.settings.analyse.model_dump(),
            "detect": task.info.detect.model_dump(),
        }
        train(workspace, "coref", variant, task, work, upstream)


def build_task(workspace: Workspace, variant: str, work: Work) -> CorefTask:
    settings, store = workspace.settings.coref_variant(variant), RegionStore(workspace.output("detect"))
    data = load_coref_data(workspace.output("ingest"), workspace.output("analyse"), store, settings)
    work.summary.update(
        vispro=len(data.vispro),
        vd_ref=len(data.vd_ref),
        val=len(data.val),
        without_picture=len(data.without_picture),
        left_out=dict(data.left_out),
    )
    say(
        f"{len(data.vispro):,} VisPro and {len(data.vd_ref):,} VD-Ref dialogs, "
        f"{len(data.without_picture):,} with no picture; {data.left_out['in_evaluation']:,} are kept out "
        "because they are in val or test"
    )
    info = CorefInfo(
        synthetic=work.synthetic, detect=store.detector, settings=settings, negatives=data.negatives
    )
    return CorefTask(info, data)
