"""Marks for tests that need a solver which may not be installed."""

import shutil

import pytest

NEEDS_CBC = pytest.mark.skipif(not shutil.which("cbc"), reason="CBC is not installed")
