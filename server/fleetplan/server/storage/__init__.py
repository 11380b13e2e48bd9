"""The SQLite database of jobs and projects: its file, its connection, its room and its backups."""
