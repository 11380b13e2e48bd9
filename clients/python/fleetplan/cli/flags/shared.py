"""Gives many commands the same flags, whose values are then read where they are needed."""

import functools
import inspect
from collections.abc import Callable, Set
from contextvars import ContextVar
from typing import Any, TypeVar

import typer

Flags = TypeVar("Flags")


def add_shared_flags(
    group: typer.Typer, kind: type[Flags], chosen: ContextVar[Flags], *, to_commands_with: Set[str]
) -> None:
    """Add the fields of the dataclass `kind` to each command that has one of these parameters."""
    for command in group.registered_commands:
        if command.callback and to_commands_with & inspect.signature(command.callback).parameters.keys():
            command.callback = _with_flags(command.callback, kind, chosen)


def _with_flags(
    command: Callable[..., Any], kind: type[Flags], chosen: ContextVar[Flags]
) -> Callable[..., Any]:
    flags = inspect.signature(kind).parameters

    @functools.wraps(command)
    def flagged(**given: Any) -> Any:
        chosen.set(kind(**{name: given.pop(name) for name in flags}))
        return command(**given)

    # Typer reads a command's flags from these two.
    parameters = [*inspect.signature(command).parameters.values(), *flags.values()]
    vars(flagged)["__signature__"] = inspect.Signature(parameters)
    flagged.__annotations__ = command.__annotations__ | kind.__annotations__
    return flagged
