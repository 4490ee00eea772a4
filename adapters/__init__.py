"""One package for each source. `common` holds what they share."""
