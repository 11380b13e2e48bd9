"""Why a plan is what it is, what else would do, and what a change would do. Each compares variants to it."""
