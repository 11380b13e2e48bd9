"""Plans over scenarios: one set of commitments, and a whole plan for each scenario."""
