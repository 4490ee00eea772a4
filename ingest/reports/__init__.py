"""Answers for people. Each is laid out once, as blocks, which then become text, Markdown or LaTeX."""
