"""What can go wrong with a store, in words that name the remedy."""


class StoreError(Exception):
    """The store can't be opened, read or written."""


class SourceBusy(StoreError):
    """Another process holds a lock."""


class Inconsistent(StoreError):
    """A write was refused because it contradicts what is stored. The store itself is sound."""
