"""The scenarios that were sampled for a problem."""

from statistics import fmean

from fleetplan.report import column
from fleetplan.report.blocks import AnyBlock, Bullets, Paragraph, Section, Table
from fleetplan.report.facts.figures import grouped
from fleetplan.report.sections.studies import StudySections
from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import count, listing
from fleetplan.v1 import SampleFuturesResponse, Scenario


def _own_text(response: SampleFuturesResponse) -> list[Section]:
    """Each scenario's demand in four periods, and whatever else it changes by the horizon's end."""
    scenarios = response.problem.uncertainty.scenarios
    reviews = response.problem.uncertainty.review_periods
    labels = Calendar.of(response.problem.horizon).labels
    shown = sorted({(len(labels) - 1) * third // 3 for third in range(4)})
    rows = [["(forecast)", None, *(response.demands[0].forecast_gpus[period] for period in shown)]]
    for scenario, demand in zip(scenarios, response.demands, strict=True):
        rows.append([scenario.id, scenario.probability, *(demand.gpus[period] for period in shown)])
    columns = [
        column.text("Scenario"),
        column.share("Chance"),
        *(column.number(labels[period]) for period in shown),
    ]
    blocks: list[AnyBlock] = [
        Table("Demand, in GPUs of each workload's fastest system", rows, columns),
        Bullets(
            f"Other changes, by {labels[-1]}",
            [f"{row.id}: {_changes(row)}" for row in scenarios if _changes(row)],
        ),
        Paragraph(f"Commitments can answer the news in {listing(reviews)}." if reviews else ""),
        Paragraph("`fleetplan plan` draws the same scenarios. To edit them, save them with --out."),
    ]
    return [Section("", blocks)]


def _changes(scenario: Scenario) -> str:
    factors = {
        "prices": scenario.price_factor,
        "energy": scenario.energy_price_factor,
        "cloud prices": scenario.cloud_price_factor,
        "cloud supply": scenario.cloud_supply_factor,
    }
    changes = [f"{name} {values[-1] - 1:+.0%}" for name, values in factors.items() if values]
    if scenario.HasField("throughput_factor"):
        changes.append(f"throughput {scenario.throughput_factor - 1:+.0%}")
    by_system = grouped(scenario.rates, lambda row: row.system)
    changes += [
        f"rates on {system} {fmean(row.throughput_factor for row in rows) - 1:+.0%}"
        for system, rows in by_system.items()
    ]
    for delayed in (scenario.systems, scenario.sites):
        changes += [f"{row.id} {count(row.delay_months, 'month')} late" for row in delayed]
    return ", ".join(changes)


STUDY = StudySections(SampleFuturesResponse, own_text=_own_text)
