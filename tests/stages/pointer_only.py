import torch

from viscoref.core.manifest import read_manifest, write_manifest
from viscoref.core.model_info import CorefInfo, read_info
from viscoref.corpora.chats import chat_dialog
from viscoref.corpora.detokenising import from_clusters
from viscoref.corpora.documents import Document
from viscoref.models.coref.calibration import Calibration
from viscoref.models.coref.fine_tuned import VisCoref

CHAT = chat_dialog(Document("chat", [["a", "dog"], ["is", "it", "wet", "?"]], None, [[(0, 1), (3, 3)]]))


def with_pointer_only(workspace):
    """Make main a model that has only a pointer, and has learnt CHAT by heart."""
    folder = workspace.output("train_coref", "main")
    info = read_info(folder, CorefInfo)
    changes = {"pointer_share": 1.0, "adapter_rank": 4, "dropout": 0.0}
    torch.manual_seed(0)
    model = VisCoref.untrained(info.model_copy(update={"settings": info.settings.model_copy(update=changes)}))
    optimiser = torch.optim.Adam(model.parameters(), 5e-3)
    batch = model.pointer_batch([from_clusters(CHAT, marks_everything=True)])
    for _ in range(40):
        optimiser.zero_grad()
        sum(model(batch).values()).backward()
        optimiser.step()
    model.save(folder)
    Calibration(min_confidence=0.5).save(folder)
    write_manifest(folder, True, read_manifest(folder).summary)
    return folder
