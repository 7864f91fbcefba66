"""The examples of docs/own-models.md, and the training tasks that run them on a few dialogs."""

import re
from pathlib import Path

from ruamel.yaml import YAML

from tests.models.coref.resolving import NEGATIVES
from tests.models.tiny import POSITIONS
from tests.workspaces import change
from viscoref.core.model_info import CorefInfo, DialogInfo

_PAGE = (Path(__file__).parents[2] / "docs" / "own-models.md").read_text()
_EXAMPLE = re.compile(r"Save this as `(\w+\.py)`.*?```python\n(.*?)```", re.DOTALL)
EXAMPLES = dict(_EXAMPLE.findall(_PAGE))
RANKER, RESOLVER = "my_ranker:MyRanker", "my_resolver:MyResolver"


def follow_the_manual(root, encoder, page=_PAGE):
    for name, source in _EXAMPLE.findall(page):
        (root / name).write_text(source)
    for block in re.findall(r"```yaml\n(.*?)```", page, re.DOTALL):
        added = YAML(typ="safe").load(block)
        variants = {task: {"main": {}} | own for task, own in added["variants"].items()}
        change(root, run=added["run"], variants=variants)
    small = {"encoder": str(encoder), "steps": 25, "batch_size": 2, "head_learning_rate": 0.02}
    return change(root, train_coref=small, train_dialog=small | {"max_positions": POSITIONS})


def ranker_info(workspace):
    settings = workspace.settings
    common = {"synthetic": False, "detect": settings.detect, "analyse": settings.analyse}
    return DialogInfo(**common, settings=settings.dialog_variant("mine"), feature_width=8)


def resolver_info(workspace):
    settings = workspace.settings
    own = settings.coref_variant("mine")
    return CorefInfo(synthetic=False, detect=settings.detect, settings=own, negatives=NEGATIVES)
