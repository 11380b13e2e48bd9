"""A plan as tables, a workbook or a report. Everything is drawn from the Plan alone."""
