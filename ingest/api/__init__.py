"""The Python API. Every command calls it, and adds only the parsing of flags and the printing."""
