"""The webhook. It speaks only when a person is needed, and its failure never fails a run."""
