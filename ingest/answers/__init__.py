"""The declared type of each answer. They are plain JSON, and complete: showing one takes no store."""
