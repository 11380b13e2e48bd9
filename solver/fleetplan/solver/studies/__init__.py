"""Questions about a plan. Each is a function from its RPC's request and a `Context` to its response."""
