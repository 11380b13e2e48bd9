"""Problems as tables: a workbook, or a folder of CSV files."""
