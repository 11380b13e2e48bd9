"""No rule is untested."""

from importlib import import_module

import pytest

from fleetplan.solver import SolverError
from fleetplan.solver.formulate.rules import RULES
from tests.shows import TESTS_OF

for _cases in (
    "tests.test_rules",
    "tests.test_workload_rules",
    "tests.test_deal_rules",
    "tests.test_refresh_rules",
):
    import_module(_cases)


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.__name__)
def test_every_rule_has_tests_that_fail_without_it(rule, monkeypatch):
    assert TESTS_OF[rule.__name__], "Add a paper case for this rule, and mark it with @shows."
    others = tuple(other for other in RULES if other is not rule)
    monkeypatch.setattr(import_module("fleetplan.solver.formulate"), "RULES", others)
    for test in TESTS_OF[rule.__name__]:
        with pytest.raises((AssertionError, SolverError)):
            test("highs")
