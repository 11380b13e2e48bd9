"""Marks the paper cases of each rule, which must pass with the rule and fail without it."""

from functools import wraps

import pytest

from fleetplan.solver import SolverError, model
from fleetplan.solver.model import tail
from fleetplan.solver.pipeline import start


def shows(rule):
    """Run a test as it is, and on HiGHS once more without the rule of this name, when it must fail."""

    def decorate(test):
        @wraps(test)
        def with_and_without_the_rule(backend):
            test(backend)
            if backend != "highs":
                return
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(model, "RULES", _without(rule, model.RULES))
                patch.setattr(tail, "TAIL_RULES", _without(rule, tail.TAIL_RULES))
                patch.setattr(start, "FORMULATIONS_IN_USE", {})  # Those that are in use have the rule.
                with pytest.raises((AssertionError, SolverError)):
                    test(backend)

        return with_and_without_the_rule

    return decorate


def _without(name, rules):
    return [rule for rule in rules if rule.__name__ != name]
