"""The Python API. The commands are a thin skin on it."""
