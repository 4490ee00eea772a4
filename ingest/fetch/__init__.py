"""Where dated reads come from: the network, a folder, git, saved files or another store."""
