"""Turning blocks into text, Markdown and LaTeX, and writing CSV, JSON and SVG. It knows no question."""
