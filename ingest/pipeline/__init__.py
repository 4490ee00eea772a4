"""One run, from its settings to its summary, and the operator's verdicts."""
