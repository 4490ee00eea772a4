"""`make bench`. Everything here runs on loopback."""
