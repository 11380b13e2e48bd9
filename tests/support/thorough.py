"""Splits a test's cases between `make test` and `make test-thorough`."""

import pytest


def first(quick, cases):
    """All the cases, of which `make test` runs only the first `quick`."""
    slow = [case if isinstance(case, tuple) else (case,) for case in list(cases)[quick:]]
    return [*list(cases)[:quick], *(pytest.param(*case, marks=pytest.mark.thorough) for case in slow)]
