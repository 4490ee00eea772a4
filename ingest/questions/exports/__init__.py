"""Handing the store's contents on: exports, the feed and bundles."""
