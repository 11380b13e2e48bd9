"""Marks the paper cases of each rule, so that a test can take the rule away and see them fail."""

from collections import defaultdict

TESTS_OF = defaultdict(list)


def shows(rule):
    """Marks a test as one that must fail without this rule."""

    def note(test):
        TESTS_OF[rule].append(test)
        return test

    return note
