"""What `why`, `alternatives` and `what-if` do."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fleetplan.cli import studies
from fleetplan.cli.commands import check_out, present
from fleetplan.cli.destinations import replacing, told_by_flag
from fleetplan.cli.exits import CommandError, Exit
from fleetplan.cli.flags.studies import StudyFlags
from fleetplan.cli.overlaying import overlay_from
from fleetplan.cli.pricing import given_plan, sources_of
from fleetplan.files import SaveError, write_plan
from fleetplan.files.plan_writing import check_destination
from fleetplan.report.questions import goal_of
from fleetplan.schema.paths import parse_setting
from fleetplan.schema.studies import name_of
from fleetplan.schema.words import quoted
from fleetplan.v1 import (
    AlternativeGoal,
    ExplainPlanRequest,
    ExplainPlanResponse,
    FindAlternativesRequest,
    FindAlternativesResponse,
    Plan,
    RunWhatIfsRequest,
    RunWhatIfsResponse,
)

_VARIANT_FILE = re.compile(r"[1-9]\d{0,2}-[a-z0-9.-]*\.json")
_MOST_COUNT = 2**31 - 1  # A larger one goes on as this, and is refused along with any other errors.


class Asking:
    def __init__(
        self,
        file: Path,
        plan: Path | None,
        thorough: bool,
        flags: StudyFlags,
        overlays: Sequence[Path] = (),
        settings: Sequence[str] = (),
    ) -> None:
        self._flags, self._sources = flags, sources_of(file, overlays, settings, flags)
        self._common: dict[str, Any] = {
            "plan": plan and given_plan(self._sources, plan),
            "thorough": thorough,
        }

    def why(self, max_confirmed: int | None) -> Exit:
        return self._ask(
            ExplainPlanRequest(max_confirmed=max_confirmed and _count(max_confirmed), **self._common)
        )

    def alternatives(self, within: float | None, goals: Sequence[str], folder: Path | None) -> Exit:
        names = [AlternativeGoal.Value(f"ALTERNATIVE_GOAL_{goal}") for goal in goals]
        return self._ask(FindAlternativesRequest(within=within, goals=names, **self._common), folder)

    def what_if(
        self,
        name: str,
        settings: Sequence[str],
        overlays: Sequence[Path],
        sweeps: Sequence[str],
        hold_periods: int,
        folder: Path | None,
    ) -> Exit:
        request = RunWhatIfsRequest(hold_periods=_count(hold_periods), **self._common)
        names: dict[str, str] = {}
        if name and not settings:
            raise CommandError(
                "--name is for the what-if that --set makes. An overlay goes by its file's name."
            )
        for file in overlays:
            overlay, alike = (
                overlay_from(file, self._sources),
                [each.stem for each in overlays].count(file.stem),
            )
            request.what_ifs.add(name=file.stem if alike == 1 else str(file), overlay=overlay)
        if settings:
            request.what_ifs.add(name=name, overlay={"set": settings})
        for index, (what_if, source) in enumerate(zip(request.what_ifs, [*overlays, "--set"], strict=False)):
            inside = ["", ".problem", *(f".set[{place}]" for place in range(len(what_if.overlay.set)))]
            names |= {f"what_ifs[{index}].overlay{path}": str(source) for path in inside}
        for index, sweep in enumerate(sweeps):
            try:
                values = parse_setting(sweep).value
            except ValueError as error:
                raise CommandError(f"--sweep: {quoted(sweep)}: {error}") from None
            each = [value.strip() for value in re.findall(r"(?:\[[^\]]*\]|[^,])+", values)]
            request.sweeps.add(setting=sweep.strip().removesuffix(values).strip(), values=each)
            names[f"sweeps[{index}]"] = "--sweep"
        return self._ask(request, folder, names)

    def _ask(self, request: Any, folder: Path | None = None, names: Mapping[str, str] | None = None) -> Exit:
        flags, inputs = self._flags, self._sources.files
        if folder and (flags.submit or folder.is_file()):
            raise CommandError("--out-variants needs a folder, and cannot go with --submit.")
        check_out(flags.out or (), inputs)
        if folder:
            _check_variants(folder, inputs)
        response = studies.run(request, flags, self._sources, names=names)
        status = studies.present_study(
            name_of(request),
            response,
            as_json=flags.as_json,
            details=flags.details,
            out=flags.out or (),
            inputs=inputs,
        )
        if folder:
            _save_variants(response, folder, inputs)
        return status


def _count(given: int) -> int:
    return max(min(given, _MOST_COUNT), -1)


def _check_variants(folder: Path, inputs: list[Path]) -> None:
    """The variants' names come with the answer, so it checks each file that is named as one would be."""
    with told_by_flag("--out-variants"):
        for file in sorted(folder.glob("*.json")):
            if _VARIANT_FILE.fullmatch(file.name) and file not in inputs:
                check_destination(file, inputs, replacing())


def _save_variants(
    response: FindAlternativesResponse | RunWhatIfsResponse, folder: Path, inputs: list[Path]
) -> None:
    plan = response.plan
    is_what_if = isinstance(response, RunWhatIfsResponse)
    names = [row.name for row in plan.what_ifs] if is_what_if else [goal_of(row) for row in plan.alternatives]
    variants: Sequence[Plan] = response.variants
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for number, (name, variant) in enumerate(zip(names, variants, strict=False), 1):
            if variant.status:
                words = re.sub(r"[^a-z0-9.]+", "-", name.lower()).strip("-.")[:60]
                write_plan(variant, folder / f"{number}-{words}.json", inputs=inputs, replace=replacing())
    except (SaveError, OSError) as error:
        raise CommandError(f"--out-variants: {error}", Exit.FAILED) from None


def present_reasons(response: ExplainPlanResponse, **how: Any) -> Exit:
    return present(response.plan, answer=response, **how)


def present_alternatives(response: FindAlternativesResponse, **how: Any) -> Exit:
    return present(response.plan, answer=response, **how)


def present_what_ifs(response: RunWhatIfsResponse, **how: Any) -> Exit:
    return present(response.plan, answer=response, **how)
