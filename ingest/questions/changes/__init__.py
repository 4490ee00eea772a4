"""Questions about runs, and what they changed or held."""
