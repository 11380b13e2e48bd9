"""No rule is untested."""

from importlib import import_module

import pytest

from fleetplan.solver import SolverError
from fleetplan.solver.model.rules import RULES
from fleetplan.solver.model.tail import TAIL_RULES
from tests.support.shows import TESTS_OF

for _cases in (
    "tests.solver.model.test_rules",
    "tests.solver.model.test_workload_rules",
    "tests.solver.model.test_deal_rules",
    "tests.solver.model.test_refresh_rules",
    "tests.solver.model.test_tail_rules",
    "tests.solver.test_adoption",
    "tests.solver.model.test_replica_rules",
):
    import_module(_cases)

# The tail borrows the rules of running a fleet from the horizon, whose cases show them.
_OWN_TAIL_RULES = tuple(rule for rule in TAIL_RULES if rule not in RULES)


@pytest.mark.parametrize("rule", RULES + _OWN_TAIL_RULES, ids=lambda rule: rule.__name__)
def test_every_rule_has_tests_that_fail_without_it(rule, monkeypatch):
    assert TESTS_OF[rule.__name__], "Add a paper case for this rule, and mark it with @shows."
    for module, name, rules in (("model", "RULES", RULES), ("model.tail", "TAIL_RULES", TAIL_RULES)):
        others = tuple(other for other in rules if other is not rule)
        monkeypatch.setattr(import_module(f"fleetplan.solver.{module}"), name, others)
    for test in TESTS_OF[rule.__name__]:
        with pytest.raises((AssertionError, SolverError)):
            test("highs")
