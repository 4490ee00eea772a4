"""Reads from the past: `import` takes them from elsewhere, and `rebuild` from the store itself."""
