"""Durable jobs: their RPCs, the runner that sees them through, and the store that keeps them."""
