"""Writes a file or a folder whole or not at all, and never over an input."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

AnyPath = str | os.PathLike[str]


class SaveError(OSError):
    """Nothing was written. The text names the path and the cause."""


def check_target(path: AnyPath, inputs: Iterable[AnyPath] = ()) -> None:
    """Raises SaveError if `path` is an input, under any name, or has no folder to go in."""
    target = Path(path)
    try:
        if target.exists() and any(Path(each).exists() and target.samefile(each) for each in inputs):
            raise SaveError(f"{target} is an input. Give another name.")
        if not target.resolve().parent.is_dir():
            raise SaveError(f"{target}: The folder {target.parent} does not exist. Make it first.")
    except SaveError:
        raise
    except (OSError, RuntimeError) as error:  # A loop of links is a RuntimeError.
        raise _failure(target, error) from None


def save_file(path: AnyPath, content: bytes, *, inputs: Collection[AnyPath] = ()) -> None:
    """Raises SaveError, and leaves any old file as it was. A link is followed, and a file keeps its mode."""
    check_target(path, inputs)
    target = Path(path).resolve()
    try:
        with tempfile.TemporaryDirectory(prefix=".fleetplan-", dir=target.parent) as scratch:
            _draft(Path(scratch, "new"), content, target).replace(target)
    except OSError as error:
        raise _failure(path, error) from None


def save_folder(
    path: AnyPath, files: Mapping[str, bytes], *, inputs: Collection[AnyPath] = (), stale: Iterable[str] = ()
) -> None:
    """Writes all of `files` into a folder, or raises SaveError and leaves it as it was.

    Files named in `stale`, which an earlier save may have left, are removed. Any others stay.
    """
    check_target(path, inputs)
    target = Path(path).resolve()
    if target.exists() and not target.is_dir():
        raise SaveError(f"{path} is a file. Give a folder's name.")
    old = [name for name in dict.fromkeys([*files, *stale]) if os.path.isfile(target / name)]  # noqa: PTH113
    for name in old:
        check_target(Path(path, name), inputs)
    try:
        home = target if target.exists() else target.parent
        with tempfile.TemporaryDirectory(prefix=".fleetplan-", dir=home) as scratch:
            drafts = Path(scratch, "new")
            drafts.mkdir()
            for name, content in files.items():
                _draft(drafts / name, content, target / name)
            if home == target:
                aside = [(target / name, Path(scratch, f"old-{name}")) for name in old]
                _move_all(aside + [(drafts / name, target / name) for name in files])
            else:
                drafts.rename(target)
    except OSError as error:
        raise _failure(path, error) from None


def _draft(draft: Path, content: bytes, target: Path) -> Path:
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise OSError(0, f"{target.name} is {'read-only' if target.is_file() else 'not a plain file'}")
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if target.exists():
        shutil.copymode(target, draft)
    return draft


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    done = []
    try:
        for source, destination in moves:
            source.replace(destination)
            done.append((source, destination))
    except BaseException:
        for source, destination in reversed(done):
            destination.replace(source)
        raise


def _failure(path: AnyPath, error: Exception) -> SaveError:
    return SaveError(f"{path} cannot be written: {getattr(error, 'strerror', None) or error}.")
