"""Writes a file or a folder whole or not at all, with its stamp, and never over an input."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from enum import Enum, auto
from pathlib import Path

from fleetplan.files.stamps import Kind, Stamp

AnyPath = str | os.PathLike[str]


class SaveError(OSError):
    """A write that failed and changed nothing. Its text names the path and the cause."""


class Replace(Enum):
    """What a write may replace. An input is never replaced."""

    UNCHANGED = auto()  # An output of the same kind that its stamp shows unchanged. The command's default.
    ALIKE = auto()  # Any file but a workbook or tables that look like another kind. The library's default.
    ANYTHING = auto()  # Any file, as with --force.


def check_file(path: AnyPath, kind: Kind, inputs: Collection[AnyPath], replace: Replace) -> None:
    """Checks all that can be checked of `save_file` before there is any content. Raises SaveError."""
    with _saving(path):
        _check_target(path, inputs)
        target = Path(path).resolve()
        if target.is_dir():
            raise SaveError(f"{path} is a folder. Give another name.")
        _check_replaceable(Path(path), target, Stamp.of_file(target), kind, replace)


def check_folder(
    path: AnyPath, names: Iterable[str], kind: Kind, inputs: Collection[AnyPath], replace: Replace
) -> None:
    """Checks that `save_folder` may replace or remove the files named. Raises SaveError."""
    with _saving(path):
        _check_target(path, inputs)
        folder = Path(path)
        if not folder.exists():
            return
        if not folder.is_dir():
            raise SaveError(f"{path} is a file. Give a folder's name.")
        stamp = Stamp.of_folder(folder)
        for file in (folder / name for name in names):
            _check_target(file, inputs)
            _check_replaceable(file, file, stamp, kind, replace)


def save_file(
    path: AnyPath, content: bytes, kind: Kind, inputs: Collection[AnyPath], replace: Replace
) -> None:
    """Writes a file, following a link and keeping the mode, or raises SaveError and leaves it as it was."""
    check_file(path, kind, inputs, replace)
    target = Path(path).resolve()
    with _saving(path), tempfile.TemporaryDirectory(prefix=".fleetplan-", dir=target.parent) as scratch:
        stamp = Stamp.of_file(target)
        draft = _write_draft(Path(scratch, "new"), content, target)
        renewed = _write_draft(
            Path(scratch, "stamp"), stamp.renewed({target.name: content}, kind), stamp.path
        )
        # The file goes last and in one step, so that a reader never finds it missing.
        backups = [(stamp.path, Path(scratch, "old-stamp"))] if stamp.path.exists() else []
        _move_all([*backups, (renewed, stamp.path), (draft, target)])


def save_folder(
    path: AnyPath,
    files: Mapping[str, bytes],
    kind: Kind,
    inputs: Collection[AnyPath],
    replace: Replace,
    stale: Collection[str],
) -> None:
    """Writes all of `files` into a folder, or raises SaveError and leaves it as it was.

    Files named in `stale`, which an earlier save may have left, are removed. Any others stay.
    """
    check_folder(path, [*files, *stale], kind, inputs, replace)
    target = Path(path).resolve()
    stamp = Stamp.of_folder(target)
    files = {**files, stamp.path.name: stamp.renewed(files, kind, stale)}
    old = [name for name in dict.fromkeys([*files, *stale]) if os.path.isfile(target / name)]  # noqa: PTH113
    home = target if target.exists() else target.parent
    with _saving(path), tempfile.TemporaryDirectory(prefix=".fleetplan-", dir=home) as scratch:
        drafts = Path(scratch, "new")
        drafts.mkdir()
        for name, content in files.items():
            _write_draft(drafts / name, content, target / name)
        if home == target:
            backups = [(target / name, Path(scratch, f"old-{name}")) for name in old]
            _move_all(backups + [(drafts / name, target / name) for name in files])
        else:
            drafts.rename(target)


def _check_target(path: AnyPath, inputs: Iterable[AnyPath]) -> None:
    """Refuses a path that is an input, under any name, or that has no folder to go in."""
    target = Path(path)
    if target.exists() and any(Path(each).exists() and target.samefile(each) for each in inputs):
        raise SaveError(f"{target} is an input. Give another name.")
    if not target.resolve().parent.is_dir():
        raise SaveError(f"{target}: The folder {target.parent} does not exist. Make it first.")


def _check_replaceable(shown: Path, file: Path, stamp: Stamp, kind: Kind, replace: Replace) -> None:
    if not all(os.access(each, os.W_OK) for each in (file, file.resolve().parent) if each.exists()):
        raise SaveError(f"{shown} cannot be written: it or its folder is read-only. Give another name.")
    if replace is Replace.UNCHANGED and (objection := stamp.objection(file, kind)):
        raise SaveError(f"{shown} {objection}. Give another name, or add --force to replace it.")


def _write_draft(draft: Path, content: bytes, target: Path) -> Path:
    """Writes the file that will replace `target`, with the same mode, and gives its path."""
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
    """Makes every move, or undoes those that were made."""
    done = []
    try:
        for source, destination in moves:
            source.replace(destination)
            done.append((source, destination))
    except BaseException:
        for source, destination in reversed(done):
            destination.replace(source)
        raise


@contextmanager
def _saving(path: AnyPath) -> Iterator[None]:
    try:
        yield
    except SaveError:
        raise
    except (OSError, RuntimeError) as error:  # A loop of links is a RuntimeError.
        raise SaveError(f"{path} cannot be written: {getattr(error, 'strerror', None) or error}.") from None
