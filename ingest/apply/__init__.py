"""The one way into a store: a read is normalised, compared, gated and committed."""
