"""Executors, which run independent solves side by side on local cores or on a Dask cluster."""

from collections.abc import Callable
from typing import TypeAlias

# An executor calls this with how many more solves there are to do, and how many more are done.
OnCount: TypeAlias = Callable[[int, int], None]
