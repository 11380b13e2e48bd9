"""One item of an executor's `map`, as it travels to another process."""

import functools
import pickle
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

# Told how many more solves there are to do, and how many more are done.
OnCount: TypeAlias = Callable[[int, int], None]


@dataclass(frozen=True)
class Part:
    task: bytes  # Pickled once for all items, and loaded once by each process.
    item: Any

    def run(self, cancel: threading.Event) -> Any:
        return _loaded(self.task)(self.item, cancel)


_loaded = functools.lru_cache(maxsize=1)(pickle.loads)
