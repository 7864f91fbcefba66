"""The files that the manual's examples name."""

import re
import shutil

from tests.corpora.chat_samples import CONLL
from tests.corpora.samples import boxed_vd_ref, save_lines

_DIALOG = "Caption: A woman holds a cat.\nQ: Is she smiling?\nA: Yes\nQ: What color is it?\n"
_EXPORT = "id,role,text\n1,user,Show me the man with a dog\n1,assistant,Here he is.\n1,user,Is his dog wet?\n"


def write_manuals_files(workspace, docs):
    root, data = workspace.root, workspace.root / "data"
    (chats,) = re.findall(r"```json\n(.*?)```", (docs / "logs.md").read_text(), re.DOTALL)
    texts = {"dialog.txt": _DIALOG, "export.csv": _EXPORT, "chats.jsonl": chats, "test.conll": CONLL}
    for name, text in texts.items():
        (root / name).write_text(text)
    save_lines(root / "vd-ref.jsonlines", [boxed_vd_ref()])
    (root / "pictures").mkdir()
    for name in ("photo.jpg", "cat.jpg", f"pictures/{boxed_vd_ref()['image']}"):
        shutil.copy(min(data.rglob("*.jpg")), root / name)
    for path in (data / "test.vispro.1.1.jsonlines", *data.glob("visdial_1.0_val*")):
        shutil.copy(path, root)
    for name, protocol in (("ours", "pool"), ("theirs", "caption")):
        shutil.copy(
            workspace.evaluation("coref", "main") / f"details/{protocol}.jsonlines",
            root / f"{name}.jsonlines",
        )
