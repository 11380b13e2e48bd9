"""A team's own workbook, read as it is kept through a mapping from its headings to the problem's fields.

`tables` finds what a sheet holds, `entries` reads a mapping, and `applying` renames the tables for the usual
reader of sheets. `draft` writes a first mapping.
"""
