"""The quarterly cycle: rolling a problem forward, telling what changed, and replaying a history."""
