"""Telling a file that the source has deleted from an address that is wrong, since both answer 404.

The witness is a file that the source always has, such as its licence. If it is there, the address is right.
"""

from adapters.common.contract import Get, Replies, SourceError
from adapters.common.parsing import content_of
from adapters.common.wire import Required
from manifests.source import Reply


def get_optional(get: Get, path: str, witness: str, *, immutable: bool = False) -> Reply:
    """Fetch a file that may have been deleted and, if it is missing, the witness."""
    reply = get(path, optional=True, immutable=immutable)
    if reply.status == 404:
        get(witness, optional=True, immutable=immutable)
    return reply


def is_deleted(replies: Replies, path: str, witness: str) -> bool:
    """Tell whether a file from `get_optional` is proved absent. Raise SourceError if the witness is missing too."""
    if replies[path].status != 404:
        return False
    if replies[witness].status == 404:
        raise SourceError(f"it is missing, and so is {witness}: check the address or folder", path)
    with Required(replies[witness]):
        if not content_of(replies[witness]).strip():
            raise SourceError("it is empty")
    return True
