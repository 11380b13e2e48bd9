"""The renderers: text for a terminal, an HTML page, and a workbook."""
