"""The review pages: served on loopback, or written as static files."""
