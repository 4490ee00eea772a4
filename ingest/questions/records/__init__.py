"""Questions about single results."""
