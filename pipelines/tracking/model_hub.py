"""Fetching an exported model from the Hugging Face hub, by an id such as "owner/name@revision"."""

import re
from pathlib import Path

from viscoref.core.errors import DownloadError, first_line
from viscoref.core.model_info import INFO_FILE

_HUB_ID = re.compile(r"(?P<owner>\w[\w.-]*)/\w[\w.-]*(?:@\S+)?")


def is_hub_id(name: str) -> bool:
    """A name that starts with a folder that is here is a path, so a slip in it never goes to the hub."""
    found = _HUB_ID.fullmatch(name)
    return bool(found and not Path(found["owner"]).exists())


def fetch_from_hub(name: str) -> Path:
    from huggingface_hub import hf_hub_download, snapshot_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    repository, _, revision = name.partition("@")
    try:
        # The small file first, so that some other model's gigabytes are not fetched in vain.
        hf_hub_download(repository, INFO_FILE, revision=revision or None)
        return Path(snapshot_download(repository, revision=revision or None))
    except RemoteEntryNotFoundError as error:
        raise DownloadError(
            f"{name} on the model hub has no {INFO_FILE}; name a model that `viscoref export` wrote"
        ) from error
    except Exception as error:  # the HTTP client's errors, such as a proxy's refusal, are no OSError
        cause = first_line(error)
        raise DownloadError(
            f"{name} is not a folder, and can't be fetched from the model hub ({cause}); "
            "check the name and the connection, and set HF_TOKEN for a private model"
        ) from error
