"""The path of a result: list, fetch, store the replies, normalise, compare, gate, commit."""
