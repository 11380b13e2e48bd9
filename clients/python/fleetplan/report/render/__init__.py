"""The renderers: text for a terminal, an HTML page, and a workbook. They know only blocks and charts."""


class TooManyRowsError(ValueError):
    """A table has more rows than a sheet holds."""
