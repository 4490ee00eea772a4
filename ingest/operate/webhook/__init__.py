"""The webhook. It is called only when a person is needed, and its failure never fails a run."""
