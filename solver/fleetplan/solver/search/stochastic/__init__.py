"""Searches several matrices at once, which must agree on some columns. It too knows no planning rule."""
