"""The `fleetplan` command."""
