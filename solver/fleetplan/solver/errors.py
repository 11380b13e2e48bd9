"""The error for a failure that is not the input's fault."""


class SolverError(RuntimeError):
    """A solver failed, or its plan did not pass the audit. No plan is returned."""
