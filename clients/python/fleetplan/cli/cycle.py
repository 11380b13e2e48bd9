"""What `roll`, `diff` and `backtest` do."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from fleetplan.cli import studies
from fleetplan.cli.commands import exit_of, present, read_sources
from fleetplan.cli.destinations import write_problem_out
from fleetplan.cli.exits import CommandError, Exit
from fleetplan.cli.flags.studies import StudyFlags
from fleetplan.cli.overlaying import overlay_from
from fleetplan.cli.planners import planner_at
from fleetplan.cli.pricing import given_plan
from fleetplan.cli.sources import Sources, refusal
from fleetplan.files import read_plan, to_json
from fleetplan.files.actuals import DeliveriesFile, HistoryFile
from fleetplan.files.writing import to_yaml
from fleetplan.report import text_of
from fleetplan.report.facts import wording
from fleetplan.report.layout import bullets, page, paragraph
from fleetplan.v1 import (
    DiffPlansRequest,
    DiffPlansResponse,
    InvalidInputError,
    Overlay,
    Plan,
    Problem,
    RollProblemRequest,
    RollProblemResponse,
    RunBacktestRequest,
    RunBacktestResponse,
    Version,
)

Read = TypeVar("Read")


def roll(
    request: RollProblemRequest,
    file: Path,
    plan: Path,
    deliveries: Path | None,
    overlays: Sequence[Path],
    settings: Sequence[str],
    flags: StudyFlags,
) -> Exit:
    sources = read_sources(file, flags.catalog, flags.server)
    request.plan.CopyFrom(given_plan(sources, plan))
    request.overlays.extend(overlay_from(each, sources) for each in overlays)
    request.overlays.extend([Overlay(set=settings)] if settings else [])
    layers = [*map(str, overlays), *["--set"] * bool(settings)]
    names = {f"overlays[{index}]": name for index, name in enumerate(layers)} | {
        "overlays": " and ".join(layers)
    }
    if deliveries:
        table = _read(DeliveriesFile, deliveries, sources)
        request.deliveries.extend(table.rows)
        names |= _places("deliveries", deliveries, table.places)
    return studies.answer(request, flags, sources, names=names)


def present_roll(
    response: RollProblemResponse, *, as_json: bool, out: Sequence[str], inputs: Collection[Path], **_: Any
) -> Exit:
    write_problem_out(response.problem, out, inputs)
    followed = Plan(warnings=response.warnings)
    alerts, cautions = wording.alerts(followed), wording.cautions(followed)
    if as_json:
        print(to_json(response))
    elif out:
        wrote = f"Wrote {' and '.join(out)}.", bullets(response.notes)
        print(
            page(
                ("", paragraph(alerts)), wrote, ("Warnings of the plan that was followed", bullets(cautions))
            )
        )
    else:
        notes = [alerts, *response.notes, *(f"Of the plan that was followed: {text}" for text in cautions)]
        comments = [line for note in notes for line in paragraph(note, "# ", "#   ")]
        print(*comments, to_yaml(response.problem), sep="\n", end="")
    return exit_of(response)


def diff(
    files: tuple[Path, Path], plans: tuple[Path, Path] | None, flags: StudyFlags, *, inputs_only: bool
) -> Exit:
    if inputs_only and flags.out:
        raise CommandError("--out writes the later plan, and --inputs-only makes none. Drop one of them.")
    sources = read_sources(None, flags.catalog, flags.server)
    before, after = (
        _version(file, plan, sources, flags) for file, plan in zip(files, plans or (None, None), strict=True)
    )
    names = {"before": str(files[0]), "after": str(files[1])}
    names |= {"before.plan": str(plans[0]), "after.plan": str(plans[1])} if plans else {}
    request = DiffPlansRequest(before=before, after=after, inputs_only=inputs_only)
    return studies.answer(request, flags, sources, names=names)


def _version(file: Path, plan: Path | None, everything: Sources, flags: StudyFlags) -> Version:
    with suppress(InvalidInputError):
        saved = read_plan(file)
        if plan:
            raise CommandError(f"--plans goes with two problems, and {file} is a plan. Drop it.")
        everything.others.append(file)
        return Version(plan=saved)
    sources = read_sources(file, flags.catalog, flags.server)
    with sources.explained(), planner_at(flags.server) as planner:
        if errors := planner.validate(sources.problem, catalog=sources.catalog).errors:
            raise InvalidInputError(errors)
    version = Version(problem=sources.problem, plan=given_plan(sources, plan) if plan else None)
    everything.others += sources.files
    return version


def present_diff(response: DiffPlansResponse, *, as_json: bool, details: bool, **how: Any) -> Exit:
    plan = response.plan
    if plan.status:
        return present(plan, as_json=as_json, details=details, answer=response, **how)
    print(to_json(plan) if as_json else text_of(response, details=details))
    return Exit.OK


def backtest(request: RunBacktestRequest, sources: Sources, history: Path, flags: StudyFlags) -> Exit:
    table = _read(HistoryFile, history, sources)
    request.history.extend(table.rows)
    return studies.answer(request, flags, sources, names=_places("history", history, table.places))


def present_backtest(
    response: RunBacktestResponse, *, as_json: bool, details: bool, out: Sequence[str], **_: Any
) -> Exit:
    print(to_json(response) if as_json else text_of(response, details=details))
    if out:
        raise CommandError("--out: A backtest has no plan to write. Save what --format json prints.")
    return Exit.NO_PLAN if any(row.failure for row in response.backtest.results) else exit_of(response)


def _read(kind: Callable[[Path, Problem], Read], file: Path, sources: Sources) -> Read:
    sources.others.append(file)
    try:
        return kind(file, sources.problem)
    except InvalidInputError as invalid:
        raise refusal([error.description for error in invalid.errors]) from None


def _places(field: str, file: Path, places: Sequence[object]) -> dict[str, str]:
    return {field: str(file)} | {f"{field}[{index}]": str(place) for index, place in enumerate(places)}
