"""`ingest find`: the best known results for an operation, a shape and a GPU, across all sources."""
