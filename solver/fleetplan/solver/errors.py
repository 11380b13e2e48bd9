"""The error for a failure that is not the input's fault."""


class SolverError(RuntimeError):
    """A solver failed, or its plan did not pass the audit. No plan is returned."""


class NumericalError(SolverError):
    """A working solver lost its accuracy on one model. Other models, or other tolerances, may do well."""
