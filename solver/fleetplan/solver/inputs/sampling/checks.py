"""Checks the spreads of a filled problem whose fields are each sound."""

from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import number, percent, quoted
from fleetplan.solver.inputs.sampling.bands import series, whole_demand, yearly_growth_factor
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.v1 import DemandSpread, Problem, Workload

_PATH = "problem.uncertainty"
_FORMS = (("low_demand", "high_demand"), ("low_factor", "high_factor"), ("growth_spread",), ("history",))
_SHORTEST_HISTORY = 4
_MOST_CELLS = 20_000  # Workloads times periods. Each gets thousands of draws.


def spreads_by_workload(problem: Problem) -> list[tuple[Workload, int]]:
    """Each workload whose demand has a spread, with the index of that spread."""
    rows = list(enumerate(problem.uncertainty.demand_spreads))
    named = {name: index for index, row in rows for name in row.workloads}
    rest = next((index for index, row in rows if not row.workloads), None)
    with_demand = (row for row in problem.workloads if not row.HasField("training"))
    pairs = ((row, named.get(row.continues or row.id, rest)) for row in with_demand)
    return [(workload, index) for workload, index in pairs if index is not None]


def check_spreads(problem: Problem, findings: Findings) -> None:
    calendar = Calendar.of(problem.horizon)
    _check_names(problem, findings)
    _check_delays(problem, findings)
    pairs = spreads_by_workload(problem)
    for index, spread in enumerate(problem.uncertainty.demand_spreads):
        path = f"{_PATH}.demand_spreads[{index}]"
        workloads = [workload for workload, own in pairs if own == index and not workload.continues]
        _check_form(spread, path, findings)
        if findings.clean(path):
            _check_against_forecasts(problem, spread, workloads, path, findings)
    if (cells := len(pairs) * calendar.periods) > _MOST_CELLS:
        description = (
            f"Its workloads have {cells:,} periods in all, and the limit is {_MOST_CELLS:,}. "
            "Use longer periods, or give a spread to the large workloads only."
        )
        findings.add("TOO_LARGE", f"{_PATH}.demand_spreads", description)


def _check_names(problem: Problem, findings: Findings) -> None:
    runs = {workload.id for workload in problem.workloads if workload.HasField("training")}
    first: dict[str, int] = {}
    for index, spread in enumerate(problem.uncertainty.demand_spreads):
        path = f"{_PATH}.demand_spreads[{index}].workloads"
        for name in spread.workloads or [""]:
            if name in runs:
                description = f"{quoted(name)} is a training run, which has no demand to spread. Remove it."
                findings.add("CONTRADICTION", path, description)
            elif first.setdefault(name, index) != index:
                subject = quoted(name) if name else "all other workloads"
                description = f"Row {first[name]} already gives the spread of {subject}. Keep one."
                findings.add("CONTRADICTION", path, description)


def _check_form(spread: DemandSpread, path: str, findings: Findings) -> None:
    given = {field.name for field, _ in spread.ListFields()}
    forms = [form for form in _FORMS if given.intersection(form)]
    if len(forms) != 1:
        description = (
            "Give just one of: low_demand and high_demand, low_factor and high_factor, growth_spread, "
            "or history."
        )
        findings.add("CONTRADICTION" if forms else "MISSING", path, description)
    elif missing := set(forms[0]) - given:
        findings.add("MISSING", f"{path}.{missing.pop()}", "Give both the low case and the high.")
    elif spread.history and (len(spread.history) < _SHORTEST_HISTORY or min(spread.history) == 0):
        description = f"Give at least {_SHORTEST_HISTORY} values, all above 0. Leave out any before a launch."
        findings.add("OUT_OF_RANGE", f"{path}.history", description)


def _check_against_forecasts(
    problem: Problem, spread: DemandSpread, workloads: list[Workload], path: str, findings: Findings
) -> None:
    calendar = Calendar.of(problem.horizon)
    if not workloads:
        findings.add("CONTRADICTION", path, "No workload is left for this row to apply to. Remove it.")
    elif spread.low_demand and len(workloads) > 1:
        description = "Low and high demand are for one workload. Name it, or give low_factor and high_factor."
        findings.add("CONTRADICTION", f"{path}.workloads", description)
        return
    for workload in workloads:
        forecast = whole_demand(problem, workload, calendar)
        for name, side, sign in (("low_demand", "above", 1), ("high_demand", "below", -1)):
            case = series(getattr(spread, name) or forecast.tolist(), calendar)
            if (is_wrong := sign * (case - forecast) > 1e-9 * forecast).any():
                period = int(is_wrong.argmax())
                description = (
                    f"In {calendar.label(period)} it is {number(case[period])}, which is {side} the "
                    f"forecast of {number(forecast[period])}. The demand of {quoted(workload.id)} must lie "
                    "between the low case and the high."
                )
                findings.add("CONTRADICTION", f"{path}.{name}", description)
        if spread.growth_spread >= (growth := yearly_growth_factor(forecast, calendar)):
            description = (
                f"The low case of {quoted(workload.id)} would lose all of its demand. Give less than "
                f"{number(growth)}, which is {percent(growth)}, or give low_factor and high_factor."
            )
            findings.add("OUT_OF_RANGE", f"{path}.growth_spread", description)


def _check_delays(problem: Problem, findings: Findings) -> None:
    candidates = {site.id for site in problem.sites if site.HasField("build")}
    systems = {system.id for system in problem.systems}
    first: dict[tuple[str, str], int] = {}
    for index, risk in enumerate(problem.uncertainty.delay_risks):
        path = f"{_PATH}.delay_risks[{index}]"
        if bool(risk.system) == bool(risk.site):
            findings.add("CONTRADICTION" if risk.site else "MISSING", path, "Give either a system or a site.")
        elif risk.site and risk.site not in candidates:
            description = f"{quoted(risk.site)} has no build, so it cannot open late. Name a candidate site."
            findings.add("CONTRADICTION", f"{path}.site", description)
        elif risk.system and risk.system not in systems:
            description = f"{quoted(risk.system)} is not on offer, so it cannot come late. Name one that is."
            findings.add("CONTRADICTION", f"{path}.system", description)
        elif (row := first.setdefault((risk.system, risk.site), index)) != index:
            subject = quoted(risk.system or risk.site)
            findings.add("CONTRADICTION", path, f"Row {row} already gives the delay of {subject}. Keep one.")
