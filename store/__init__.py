"""The SQLite file: its schema, its writers and its queries. All SQL is here."""
