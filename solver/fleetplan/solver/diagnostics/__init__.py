"""Says why: what looks wrong, what limits growth, and what makes a problem infeasible."""
