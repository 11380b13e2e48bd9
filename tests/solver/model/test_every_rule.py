"""Every rule is listed, states its inequality, and has a paper case that fails without it."""

import inspect
import re

from fleetplan.solver.model.rules import RULES
from fleetplan.solver.model.tail import TAIL_RULES
from tests.support.paths import ROOT

_RULES = {*RULES, *TAIL_RULES}


def test_every_rule_has_a_case_marked_with_shows():
    tests = "".join(file.read_text() for file in (ROOT / "tests/solver").rglob("test_*.py"))
    shown = set(re.findall(r'^@shows\("(\w+)"\)', tests, flags=re.MULTILINE))
    assert shown == {rule.__name__ for rule in _RULES}


def test_every_function_that_is_written_as_a_rule_is_listed():
    written = {
        function
        for module in set(map(inspect.getmodule, _RULES))
        for _, function in inspect.getmembers(module, inspect.isfunction)
        if list(inspect.signature(function).parameters) == ["model", "inputs", "fleet"]
    }
    assert written == _RULES


def test_every_rule_states_its_inequality_and_its_units():
    stated = re.compile(r"\n\n.*=.*\s\([\w /,]+\)$", flags=re.DOTALL | re.MULTILINE)
    assert [rule.__name__ for rule in _RULES if not stated.search(inspect.getdoc(rule))] == []
