"""One package for each source, and the contract that they meet."""
