"""Marks the paper cases of each rule, which must pass with the rule and fail without it."""

import gc
from functools import wraps

import pytest

from fleetplan.solver import SolverError, model
from fleetplan.solver.model import tail


def shows(rule):
    """Run a test as it is, and on HiGHS once more without the rule of this name, when it must fail."""

    def decorate(test):
        @wraps(test)
        def with_and_without_the_rule(backend):
            test(backend)
            if backend != "highs":
                return
            gc.collect()  # The solver reuses a problem's formulation for as long as one is alive.
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(model, "RULES", _without(rule, model.RULES))
                patch.setattr(tail, "TAIL_RULES", _without(rule, tail.TAIL_RULES))
                with pytest.raises((AssertionError, SolverError)):
                    test(backend)
            gc.collect()

        return with_and_without_the_rule

    return decorate


def _without(name, rules):
    return [rule for rule in rules if rule.__name__ != name]
