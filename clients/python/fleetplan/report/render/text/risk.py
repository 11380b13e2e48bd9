"""Scenarios, a stress test and a frontier, on the screen."""

from collections.abc import Sequence

from fleetplan.report import frontier, stress
from fleetplan.report.facts import wording
from fleetplan.report.facts.names import about
from fleetplan.report.layout import Sections, bullets, page, paragraph, table
from fleetplan.report.render.text.listings import listed
from fleetplan.report.render.text.screen import screen_of
from fleetplan.report.render.text.study import study_page
from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import count, money, percent
from fleetplan.v1 import FanMeasure, Plan, SampleFuturesResponse, Scenario

_FAN_ROWS, _FAN_WIDTH = 6, 56


def scenarios_text(response: SampleFuturesResponse) -> str:
    """Each scenario's demand in a few periods, and whatever else it changes by the horizon's end."""
    scenarios, labels = response.problem.uncertainty.scenarios, Calendar.of(response.problem.horizon).labels
    shown = sorted({(len(labels) - 1) * part // 3 for part in range(4)})
    forecast = response.demands[0].forecast_gpus
    rows: list[Sequence[str]] = [("Scenario", "Chance", *(labels[period] for period in shown))]
    rows.append(("(forecast)", "", *(about(forecast[period]) for period in shown)))
    rows += [
        (scenario.id, percent(scenario.probability), *(about(demand.gpus[period]) for period in shown))
        for scenario, demand in zip(scenarios, response.demands, strict=True)
    ]
    changes = [f"{row.id}: {', '.join(changed)}" for row in scenarios if (changed := _changes(row))]
    return page(
        (
            "Demand, in GPUs of each workload's fastest system",
            table("<>" + ">" * len(shown), rows, clip=True),
        ),
        (f"Other changes, by {labels[-1]}", bullets(changes)),
        ("", paragraph("`fleetplan plan` draws the same scenarios. To edit them, save them with --out.")),
    )


def _changes(scenario: Scenario) -> list[str]:
    factors = {
        "prices": scenario.price_factor,
        "energy": scenario.energy_price_factor,
        "cloud prices": scenario.cloud_price_factor,
        "cloud supply": scenario.cloud_supply_factor,
        "throughput": [scenario.throughput_factor] * scenario.HasField("throughput_factor"),
    }
    delays = [(row.id, row.delay_months) for table in (scenario.systems, scenario.sites) for row in table]
    return [
        *(f"{name} {values[-1] - 1:+.0%}" for name, values in factors.items() if values),
        *(f"{name} {count(months, 'month')} late" for name, months in delays),
    ]


def stress_text(plan: Plan) -> str:
    return _findings(plan, stress_sections(plan))


def frontier_text(plan: Plan) -> str:
    return _findings(plan, frontier_sections(plan))


def _findings(plan: Plan, sections: Sections) -> str:
    """The decision, and what was found of it."""
    if not sections:
        return screen_of(plan)
    decision = paragraph(f"{wording.decision(plan)} {wording.proof(plan)}")
    return study_page(plan, ("", decision), *sections)


def stress_sections(plan: Plan) -> Sections:
    if not plan.HasField("stress_test"):
        return []
    return [
        ("Stress test", paragraph(stress.headline(plan), "  ")),
        ("", _figures(plan)),
        ("Margins", bullets(stress.margins(plan))),
        (
            "Cash paid so far: - is P1 to P99, = and the figures are P10 to P90, o is P50, | is the plan",
            _fan(plan),
        ),
        ("How to read it", bullets(stress.caveats(plan))),
    ]


def frontier_sections(plan: Plan) -> Sections:
    if not plan.HasField("frontier"):
        return []
    return [
        ("Cost against risk", paragraph(frontier.headline(plan), "  ")),
        ("", listed(frontier.points(plan).without(), plan.currency_code)),
        ("", paragraph(frontier.legend(plan), "  ")),
    ]


def _figures(plan: Plan) -> list[str]:
    """Under each measure, the ends of its intervals."""
    rows = [("", *stress.STATISTICS.values())]
    for name, cells in stress.figures(plan):
        rows.append((name, *(shown(figure.value) for figure, shown in cells)))
        for side, title in enumerate(("  at least", "  at most") * plan.stress_test.drawn):
            ends = ((stress.ends(figure)[side], shown) for figure, shown in cells)
            rows.append((title, *("unknown" if end is None else shown(end) for end, shown in ends)))
    return table("<" + ">" * len(stress.STATISTICS), rows)


def _fan(plan: Plan) -> list[str]:
    points = [row for row in plan.stress_test.fans if row.measure == FanMeasure.FAN_MEASURE_CASH]
    most, rows = max((max(row.p99, row.planned) for row in points), default=0), []
    for row in points[:: -max(-(-len(points) // _FAN_ROWS), 1)][::-1] if most > 0 else ():
        bar = [" "] * _FAN_WIDTH
        spans = (row.p1, row.p99), (row.p10, row.p90), (row.planned,) * 2, (row.p50,) * 2
        for mark, span in zip("-=|o", spans, strict=True):
            first, last = (round(max(value, 0) / most * (_FAN_WIDTH - 1)) for value in span)
            bar[first : last + 1] = mark * (last + 1 - first)
        low, high = (money(value, plan.currency_code) for value in (row.p10, row.p90))
        rows.append((row.period, "".join(bar), f"{low} to {high}"))
    return table("<<>", rows)
