"""Writes a plan in the form that a path's ending asks for."""

import os
from collections.abc import Callable, Collection
from pathlib import Path

from fleetplan.files.saved_plans import to_json
from fleetplan.files.saving import (
    AnyPath,
    Replace,
    SaveError,
    check_file,
    check_folder,
    save_file,
    save_folder,
)
from fleetplan.files.sheets.opening import is_problem_workbook
from fleetplan.schema.tables import table_csv, table_names
from fleetplan.v1 import Plan


def _workbook(plan: Plan) -> bytes:
    from fleetplan.report import render, workbook_of

    try:
        return workbook_of(plan)
    except render.TooManyRowsError as error:
        raise SaveError(f"{error} Write a folder of CSV files.") from None


def _report(plan: Plan) -> bytes:
    from fleetplan.report import report_of

    return report_of(plan).encode()


_FORMS: dict[str, Callable[[Plan], bytes]] = {
    ".xlsx": _workbook,
    ".html": _report,
    ".json": lambda plan: f"{to_json(plan)}\n".encode(),
}


def _form_of(path: AnyPath) -> Callable[[Plan], bytes] | None:
    """The function that gives a plan's bytes in the form that a path asks for, or None for a folder."""
    ending = Path(path).suffix.lower()
    if not ending or os.fspath(path).endswith(("/", os.sep)):
        return None
    if ending in _FORMS:
        return _FORMS[ending]
    if os.path.isdir(path):  # noqa: PTH112  (Path.is_dir raises on a name that is too long.)
        return None
    raise SaveError(
        f"{path}: A plan cannot be written as {ending}. End the name with .xlsx, .html or .json, "
        "or with / for a folder of CSV files."
    )


def check_destination(path: AnyPath, inputs: Collection[AnyPath], replace: Replace) -> None:
    """Checks a destination before there is a plan to write.

    Raises SaveError for what would stop `write_plan`, as far as that can be told.
    """
    if os.fspath(path) in ("", "-"):
        raise SaveError("Give a name to write to, such as plan.xlsx.")
    target = Path(path)
    if _form_of(path):
        check_file(path, "plan", inputs, replace)
    else:
        check_folder(path, _every_file(), "plan", inputs, replace)
    if replace is not Replace.ALIKE:
        return
    if target.suffix.lower() == ".xlsx" and target.is_file() and is_problem_workbook(target):
        raise SaveError(f"{path} holds a problem, which would be lost. Give another name.")
    # A problem's folder has a budgets.csv too.
    found = [target / name for name in _every_file() if (target / name).exists()]
    if found and target / "summary.csv" not in found:
        raise SaveError(f"{found[0]} is not from an earlier plan, and would be lost. Give another folder.")


def write_plan(
    plan: Plan, path: AnyPath, *, inputs: Collection[AnyPath] = (), replace: Replace = Replace.ALIKE
) -> None:
    """Writes a plan as a workbook (`.xlsx`), a report (`.html`), JSON, or else a folder of CSV files.

    Raises SaveError, and leaves what was there whole. None of `inputs` is ever overwritten.
    """
    check_destination(path, inputs, replace)
    if form := _form_of(path):
        save_file(path, form(plan), "plan", inputs, replace)
    else:
        # Excel takes a file with no byte-order mark to be in the local code page.
        files = {f"{name}.csv": table_csv(plan, name).encode("utf-8-sig") for name in table_names(plan)}
        save_folder(path, files, "plan", inputs, replace, stale=_every_file())


def _every_file() -> list[str]:
    return [f"{name}.csv" for name in table_names()]
