"""How one manifest refers to another."""

import re

RUN_PARTS = ("protocol", "environment", "workload", "implementation", "model", "configuration")

_FIELDS = "|".join((*RUN_PARTS, "operationSpec", "spec", "stack"))
_REFERENCE = re.compile(rf'[{{,]"({_FIELDS})Digest":"(sha256:[0-9a-f]{{64}})"'.encode())


def references(body: bytes) -> dict[str, str]:
    """The digests that a manifest's canonical bytes refer to, by field name without `Digest`."""
    return {name.decode(): digest.decode() for name, digest in _REFERENCE.findall(body)}
