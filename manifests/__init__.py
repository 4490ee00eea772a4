"""Manifests, their digests, and the plain values that the other packages pass around. No I/O."""
