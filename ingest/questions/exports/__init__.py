"""The store's contents for other programs and for papers: exports, the feed and bundles."""
