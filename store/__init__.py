"""The SQLite file: its schema, its writers and its queries. All SQL is here.

Where SQLite could choose a slow plan, a query steers it in one of two ways, neither of which changes the result.
`a CROSS JOIN b` makes it start from `a`. `+column` keeps it from using an index, or the row id, for that term.
"""
