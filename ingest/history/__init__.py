"""Going through past reads again, for replay, import, rebuild and prune."""
