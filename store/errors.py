"""The store's errors. Their messages name the cause and the remedy."""


class StoreError(Exception):
    """The store can't be opened, read or written."""


class SourceBusy(StoreError):
    """Another process holds a lock."""


class Inconsistent(StoreError):
    """One write contradicts what is stored, or one stored reply is damaged. Other work can go on."""
