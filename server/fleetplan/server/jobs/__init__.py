"""Durable jobs: the runner that takes each to its end, and the store that keeps them."""
