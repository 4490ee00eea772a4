"""Questions about the mirror itself."""
