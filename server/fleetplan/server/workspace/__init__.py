"""Projects, their versions and their approval: the records, the rules, and the work that a worker does."""
