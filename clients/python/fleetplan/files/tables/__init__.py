"""The one path that every table takes: bytes to cells, then a header, then quantities with units.

Nothing here knows what a problem or a log is. Libraries are imported only when a file needs them.
"""
