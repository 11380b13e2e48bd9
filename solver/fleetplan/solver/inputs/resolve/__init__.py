"""Fills a problem in from the catalog and the defaults, and lays it out as arrays."""
