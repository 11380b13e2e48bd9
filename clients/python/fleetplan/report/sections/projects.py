"""Projects, versions and the log as lists, and up to four cases side by side."""

from collections.abc import Callable, Sequence
from itertools import accumulate

from fleetplan import v1
from fleetplan.report import column
from fleetplan.report.blocks import (
    AnyBlock,
    Bullets,
    CellType,
    CellValue,
    Charts,
    Paragraph,
    Quantity,
    Section,
    Table,
    Tone,
)
from fleetplan.report.charts import INK, BarChart, ChartSeries, Look
from fleetplan.report.facts import differences, figures, projects, wording
from fleetplan.report.facts.commitments import signed_now
from fleetplan.report.facts.vocabulary import Vocabulary
from fleetplan.report.rewording import reworded
from fleetplan.schema.words import listing

_LOOKS = (Look(INK), Look("#0072b2", dashed=True), Look("#d55e00", dashed=True), Look("#009e73", dashed=True))
_TOTALS: dict[str, tuple[CellType, Callable[[v1.Plan], float]]] = {
    "To sign now": (CellType.MONEY, lambda plan: sum(row.value for row in signed_now(plan))),
    "Capex, whole plan": (CellType.MONEY, lambda plan: plan.summary.capex),
    "Cash to be paid": (CellType.MONEY, figures.cash_to_pay),
    "Net present cost": (CellType.MONEY, lambda plan: plan.summary.npv_cost),
    "Proven within": (CellType.SHARE, lambda plan: plan.summary.relative_gap),
}
_AT_THE_END = {
    "GPUs owned at the end": "owned_gpus",
    "GPUs rented at the end": "rented_gpus",
    "IT kW at the end": "it_kw",
}
_DIFFERENCE = "Difference in cost"


def project_list(rows: Sequence[v1.Project]) -> list[Section]:
    columns = [
        column.text("Project", "name"),
        column.text("Id"),
        column.text("Approved", lambda row: projects.title(row.approved) if row.HasField("approved") else ""),
        column.text("Its net present cost", lambda row: projects.total(row.approved.job, "npv_cost")),
        column.text("Proposed", lambda row: ", ".join(map(str, row.proposed))),
    ]
    return [Section("", [Table("", rows, columns, key_columns=2, clip_keys=False)])]


def version_list(versions: Sequence[v1.CaseVersion]) -> list[Section]:
    columns = [
        column.count("Version", "number"),
        column.text("Case", "case_name"),
        column.text("By", "author"),
        column.text("Plan", lambda row: projects.outcome(row.job)),
        column.text("Net present cost", lambda row: projects.total(row.job, "npv_cost")),
        column.text("Review", projects.review),
        column.text("Note"),
    ]
    return [Section("", [Table("", versions, columns, key_columns=2, clip_keys=False)])]


def event_list(events: Sequence[v1.ProjectEvent]) -> list[Section]:
    lines = []
    for event in events:
        subject = f" {event.case_name}, version {event.version}" if event.version else ""
        said = f": {projects.remark(event)}" if event.text else "."
        lines.append(f"{projects.when(event.time)}: {event.caller} {projects.action(event)}{subject}{said}")
    return [Section("", [Bullets("", lines)])]


def side_by_side(compared: v1.CompareVersionsResponse) -> list[Section]:
    """The cases' totals in a column each, what each would sign, and their fleets and cash over time."""
    names = [f"{version.case_name} (v{version.number})" for version in compared.versions]
    cases = list(zip(names, compared.plans, compared.differences, strict=True))
    blocks: list[AnyBlock] = [
        Paragraph(wording.alerts(plan), Tone.ALERT, lead=f"{name}:")
        for name, plan, _ in cases
        if wording.alerts(plan)
    ]
    blocks += [
        _verdict(name, plan, variant, names[0], compared.plans[0]) for name, plan, variant in cases[1:]
    ]
    blocks.append(_totals(names, compared))
    decisions = [f"{name}: {_decision(plan)}" for name, plan, _ in cases]
    blocks.append(Bullets("What each signs now", decisions))
    blocks.append(Charts(_charts(names, compared.plans), height=1.5))
    return [Section("", blocks)]


def _decision(plan: v1.Plan) -> str:
    words = wording.recommendation(plan) if plan.HasField("summary") else wording.no_plan(plan)
    return Vocabulary(plan).in_words(words)


def _verdict(name: str, plan: v1.Plan, variant: v1.Variant, first: str, first_plan: v1.Plan) -> Paragraph:
    cost = wording.money_of(plan)
    if variant.verdict in (v1.Verdict.VERDICT_CHEAPER, v1.Verdict.VERDICT_DEARER):
        way = "more" if variant.difference > 0 else "less"
        lead = f"{name} costs {cost(abs(variant.difference))} {way} than {first}."
        if abs(cash := figures.cash_to_pay(plan) - figures.cash_to_pay(first_plan)) >= 1:
            lead += f" It takes {cost(abs(cash))} {'more' if cash > 0 else 'less'} cash."
    elif variant.verdict == v1.Verdict.VERDICT_INFEASIBLE:
        lead = f"{name} has no plan that keeps every limit."
    elif differences.verdict_of(variant) == differences.NOT_SETTLED:
        span = differences.span(*differences.range_of(variant), plan.currency_code)
        lead = f"{name} is too close to {first} to settle: the difference is {span}."
    else:
        lead = f"{name} costs the same as {first}." if variant.HasField("difference") else f"{name}:"
    return Paragraph(Vocabulary(plan).in_words(variant.description), Tone.HEADLINE, lead=lead)


def _totals(names: list[str], compared: v1.CompareVersionsResponse) -> Table:
    plans = compared.plans
    rows: list[list[CellValue]] = []
    for label, (kind, total) in _TOTALS.items():
        cells = (
            Quantity(total(plan), type=kind) if plan.HasField("summary") else "No plan" for plan in plans
        )
        rows.append([label, *cells])
    rows.append([_DIFFERENCE, *map(_difference, compared.differences)])
    for label, field in _AT_THE_END.items():
        if any(plan.periods for plan in plans):
            ends = (getattr(plan.periods[-1], field) if plan.periods else None for plan in plans)
            rows.append([label, *ends])
    note = (
        "A difference is between the cheapest plans found, before they were tidied, so the net present "
        "costs may differ by a little more or less. Its range is what is proven."
    )
    if over_scenarios := [name for name, plan in zip(names, plans, strict=True) if plan.scenarios]:
        note = f"The totals of {listing(over_scenarios)} are averages over scenarios. {note}"
    columns = [column.text(""), *map(column.count, names)]
    return Table("", rows, columns, note=note, key_columns=1, strong_rows=["Net present cost", _DIFFERENCE])


def _difference(variant: v1.Variant) -> CellValue:
    if not variant.HasField("difference"):
        return None
    return Quantity(variant.difference, type=CellType.CHANGE, range=differences.range_of(variant))


def _charts(names: list[str], plans: Sequence[v1.Plan]) -> list[BarChart]:
    """A line for each plan that has one set of periods, which a plan over scenarios does not."""
    periods = sorted({row.period for plan in plans for row in plan.periods})
    gpus, cash = [], []
    for name, look, plan in zip(names, _LOOKS, plans, strict=False):
        if labels := [row.period for row in plan.periods]:
            fleet = {row.period: row.owned_gpus + row.rented_gpus for row in plan.periods}
            paid = dict(zip(labels, accumulate(row.capex + row.opex for row in plan.periods), strict=True))
            gpus.append(ChartSeries(name, look, [fleet.get(period) for period in periods]))
            cash.append(ChartSeries(name, look, [paid.get(period) for period in periods]))
    shown = reworded(periods, Vocabulary(plans[0]).in_words)
    drawn = [
        BarChart("GPUs in service, owned and rented", "GPUs", shown, [], gpus),
        BarChart("Cash paid so far", plans[0].currency_code, shown, [], cash),
    ]
    return drawn if gpus else []
