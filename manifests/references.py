"""How one manifest refers to another."""

import re

_PARTS = (
    "protocol",
    "environment",
    "workload",
    "implementation",
    "model",
    "configuration",
    "operationSpec",
    "spec",
    "stack",
)

# Starting with a literal makes the search several times faster. Inside a JSON string the quotes would be escaped.
_ENDS_A_PART = "|".join(f'(?<=[{{,]"{part}Digest":")' for part in _PARTS)
_REFERENCE = re.compile(rf'Digest":"(?:{_ENDS_A_PART})(sha256:.{{64}})"'.encode())


def referenced_digests(bodies: bytes) -> set[str]:
    """Find the digests that some manifests refer to, given their concatenated canonical bytes."""
    return {digest.decode() for digest in set(_REFERENCE.findall(bodies))}


def references(body: bytes) -> dict[str, str]:
    """Find the digests that one manifest refers to, by field name without `Digest`."""
    return {
        body[body.rindex(b'"', 0, match.start()) + 1 : match.start()].decode(): match[1].decode()
        for match in _REFERENCE.finditer(body)
    }


def reference(body: bytes, part: str) -> str | None:
    """Find the digest of one of a manifest's parts. This is quicker than finding them all."""
    start = body.rfind(f'"{part}Digest":"'.encode())
    match = _REFERENCE.match(body, start + 1 + len(part)) if start >= 0 else None
    return match[1].decode() if match else None
