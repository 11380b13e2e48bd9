"""What each change to the problem would do to the plan and its cost."""

from fleetplan.report import charts, column
from fleetplan.report.blocks import AnyBlock, CellValue, Charts, Medium, Section, Table
from fleetplan.report.charts import Tornado, TornadoBar, TornadoRow
from fleetplan.report.facts import differences, wording
from fleetplan.report.facts.figures import grouped
from fleetplan.report.facts.vocabulary import Vocabulary
from fleetplan.report.sections.cash import MOST_YEARS
from fleetplan.report.sections.studies import StudySections
from fleetplan.schema.words import listing
from fleetplan.v1 import Plan, RunWhatIfsResponse, Verdict, WhatIfResult, YearOutcome

_LEGEND = {"Cheaper": charts.MID, "Dearer": charts.DARK, "Not settled": charts.LIGHT}
_YEARLY = {"Capex": "capex_change", "Cash flow": "cash_flow_change", "Net income": "net_income_change"}
_KINDS = {Verdict.VERDICT_CHEAPER: "Cheaper", Verdict.VERDICT_DEARER: "Dearer"}


def findings(plan: Plan) -> list[Section]:
    if not plan.what_ifs:
        return []
    columns = [
        column.text("What if", "name"),
        *differences.DIFFERENCE_COLUMNS,
        column.money("Net present cost", "variant.npv_cost", Medium.WORKBOOK),
        column.money("Capex", "variant.capex", Medium.WORKBOOK),
        column.share("Own gap", "variant.relative_gap", ~Medium.PAGE),
        differences.SIGNED_NOW,
        column.money("Stranded capital", lambda row: row.stranded_capital or None, Medium.FILES),
        column.prose("The plan then", "variant.description"),
    ]
    intro = "Each change was made on its own, and planned for."
    if (held := plan.what_ifs[0].hold_periods) > 0:
        intro += (
            f" What the plan signs in {wording.span(plan, held)} is held, but for any rental of just one "
            "period. The rest is planned again."
        )
    note = differences.caveats(plan, [row.variant for row in plan.what_ifs])
    swings = _swings(plan)
    tornado = Tornado("Change in cost against the plan", swings, _LEGEND, "Proven range")
    ends = [[swing.name, *swing.ends] for swing in swings]
    end_columns = [column.text("What if"), column.money("Lowest"), column.money("Highest")]
    end_note = "The change in cost at each end. What if has the ranges and the verdicts."
    blocks: list[AnyBlock] = [
        Table("", plan.what_ifs, columns, intro=intro, note=note, most=40, key_columns=1, sheet="What if"),
        _by_year(plan),
        Table.for_sheet("Tornado", ends, end_columns, end_note),
        Charts([tornado] if swings else [], sheet="Tornado"),
    ]
    return [Section("What if", blocks, anchor="what-if")]


def _by_year(plan: Plan) -> Table:
    """What each what-if does to each year's capex, cash flow and profit."""
    years = Vocabulary(plan).years()
    rows: list[list[CellValue]] = []
    for what_if in plan.what_ifs:
        outcomes = {row.year: row for row in what_if.years}
        for label, field in _YEARLY.items() if outcomes else ():
            changes = [differences.optional(outcomes.get(str(year), YearOutcome()), field) for year in years]
            rows.append([what_if.name, label, *changes])
    columns = [column.text("What if"), column.text("Change in")]
    for place, heading in enumerate(years.values()):
        columns.append(column.change(heading, media=Medium.ALL if place < MOST_YEARS else Medium.DATA))
    cost = wording.money_of(plan)
    stranded = [f"{cost(row.stranded_capital)} ({row.name})" for row in plan.what_ifs if row.stranded_capital]
    note = f"Stranded capital, in new hardware that stands idle: {listing(stranded)}." if stranded else ""
    return Table(
        "By year",
        rows,
        columns,
        note=note,
        most=60,
        most_on_screen=9,
        key_columns=2,
        sheet="What if, by year",
    )


def _swings(plan: Plan) -> list[TornadoRow]:
    """A row for each sweep or lone what-if, the widest first. Its name tells of any case that has no plan."""
    swings = []
    by_sweep = grouped(plan.what_ifs, lambda row: (bool(row.sweep), row.sweep or row.name))
    for (_, name), rows in by_sweep.items():
        cases = [_bar(row) for row in rows if row.variant.HasField("difference")]
        cases.sort(key=lambda bar: bar.value)
        if cases:
            missing = ", ".join(row.value for row in rows if not row.variant.HasField("difference"))
            cheapest = cases[0] if cases[0].value < 0 else None
            dearest = cases[-1] if cases[-1].value >= 0 else None
            label = f"{name} (no plan at {missing})" if missing else name
            swings.append(TornadoRow(label, cheapest, dearest))
    return sorted(swings, key=lambda swing: swing.ends[0] - swing.ends[1])


def _bar(row: WhatIfResult) -> TornadoBar:
    amount = row.variant.difference
    least, most = (amount if end is None else end for end in differences.range_of(row.variant))
    return TornadoBar(row.value, amount, (least, most), _KINDS.get(row.variant.verdict, "Not settled"))


def _names(response: RunWhatIfsResponse) -> list[str]:
    return [row.name for row in response.plan.what_ifs]


STUDY = StudySections(RunWhatIfsResponse, findings, ("what_ifs",), variant_names=_names)
