"""Each site's and each campus's power against its limit, where energy comes from, and emissions."""

from functools import partial
from typing import Any, NamedTuple

from fleetplan.report import charts, column
from fleetplan.report.blocks import AnyBlock, Charts, Medium, Section, Table
from fleetplan.report.charts import BarChart, Meters
from fleetplan.report.facts import wording
from fleetplan.report.facts.figures import grouped
from fleetplan.report.facts.names import heading
from fleetplan.report.facts.series import PlanSeries, left_out
from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import percent
from fleetplan.v1 import Plan, SiteUsage

MOST_SITES = 8
_MOST_CAMPUSES = 4
_HOURS_PER_MONTH = 730
_MEASURES = {"it_kw": "IT power", "facility_kw": "facility power"}


class _SitePower(NamedTuple):
    """A site's power by one measure, and the largest share of its limit that it takes."""

    site: str
    measure: str
    rows: list[SiteUsage]
    fullest: float


def sections(plan: Plan) -> list[Section]:
    sites = _by_nearest_limit(plan)
    others = [(site.site, site.fullest) for site in sites[MOST_SITES:]]
    meters = Charts([Meters(others)] if others else [], title="The other sites, at their fullest")
    blocks: list[AnyBlock] = [_site_charts(plan, sites), meters, _fullest(sites), _usage(plan, sites)]
    return [
        Section("Each site's power against its limit", blocks, anchor="sites"),
        _campuses_and_carbon(plan),
    ]


def _limit(measure: str, row: Any) -> float | None:
    """A site's limit on `racks`, `it_kw` or the like, if it has one."""
    free = f"{measure}_free"
    return round(getattr(row, measure) + getattr(row, free), 6) if row.HasField(free) else None


def _by_nearest_limit(plan: Plan) -> list[_SitePower]:
    """Each site by the limit that it comes nearest to. The fullest come first, and of those the largest."""

    def power(site: str, measure: str, rows: list[SiteUsage]) -> _SitePower:
        limits = [(getattr(row, measure), _limit(measure, row)) for row in rows]
        shares = [used / limit if limit else 0.0 for used, limit in limits if limit is not None]
        return _SitePower(site, measure, rows, max(shares, default=-1))

    sites = [
        max((power(site, measure, rows) for measure in _MEASURES), key=lambda each: each.fullest)
        for site, rows in grouped(plan.site_usage, lambda row: row.site).items()
    ]
    return sorted(sites, key=lambda site: (-round(site.fullest, 2), -max(row.it_kw for row in site.rows)))


def _site_charts(plan: Plan, sites: list[_SitePower]) -> Charts:
    series = PlanSeries(plan)
    if not sites:  # As in a basic view.
        in_use = series.of_field("In use", charts.DARK, "it_kw")
        return Charts(series.chart_if_any("IT power in all sites", "kW", [in_use]), height=1.0)
    placed = grouped(plan.placements, lambda row: row.site)
    drawn = []
    for site, measure, rows, fullest in sites[:MOST_SITES]:
        title = f"{site}: up to {percent(fullest)} full" if fullest else f"{site}: empty"
        bars = series.stacked(
            (series.group(row.system), row.period, getattr(row, measure)) for row in placed[site]
        )
        limit = series.by_period("Limit", charts.LIMIT, {row.period: _limit(measure, row) for row in rows})
        drawn.append(BarChart(title, f"kW of {_MEASURES[measure]}", series.periods, bars, [limit]))
    intro = "A site with limits on both IT and facility power is shown by the nearer one."
    return Charts(drawn, intro=intro, note=left_out(len(sites), "sites", MOST_SITES, "fullest"), height=1.0)


def _fullest(sites: list[_SitePower]) -> Table:
    """Each site's most racks and power, beside its limits in the first period in which it has them."""
    rows = []
    for site, measure, usage, _ in sites:
        racks = max(usage, key=lambda row: row.racks)
        power = max(usage, key=lambda row: getattr(row, measure))
        is_used = racks.racks > 0
        row = [site, racks.racks, _limit("racks", racks) if is_used else None]
        row += [getattr(power, measure), _limit(measure, power) if is_used else None, _MEASURES[measure]]
        rows.append([*row, power.period if is_used else ""])
    columns = [column.text("Site"), *map(column.count, ("Racks", "Rack limit", "kW", "kW limit"))]
    columns += [column.text("Power is"), column.text("Fullest from")]
    return Table("Racks and power at their most", rows, columns, media=Medium.PAGE)


def _usage(plan: Plan, sites: list[_SitePower]) -> Table:
    measures = {site.site: site.measure for site in sites}

    def power_used(row: SiteUsage) -> float | None:
        limit = _limit(measures[row.site], row)
        return getattr(row, measures[row.site]) / limit if limit else None

    columns = [
        *map(column.text, ("Site", "Period")),
        column.count("Racks"),
        column.count("Rack limit", partial(_limit, "racks")),
        column.count("IT kW"),
        column.count("IT kW limit", partial(_limit, "it_kw")),
        column.count("Facility kW"),
        column.count("Facility kW limit", partial(_limit, "facility_kw"), Medium.WORKBOOK),
        column.share("Power used", power_used, Medium.WORKBOOK),
        column.count("Air cooling kW", media=Medium.WORKBOOK),
        column.count("Air cooling limit", partial(_limit, "air_cooling_kw"), Medium.WORKBOOK),
        column.count("Liquid cooling kW", media=Medium.WORKBOOK),
        column.count("Liquid cooling limit", partial(_limit, "liquid_cooling_kw"), Medium.WORKBOOK),
        column.count("Room for", "room_units"),
        column.text("Units of", "next_system"),
        column.text("Stopped by", lambda row: ", ".join(map(heading, row.binding_limits))),
        column.number("Headroom kW", lambda row: row.headroom_kw or None, Medium.WORKBOOK),
        column.number("Tonnes of CO2e", lambda row: row.carbon_tonnes or None, Medium.WORKBOOK),
    ]
    rows = sorted(plan.site_usage, key=lambda row: row.site)
    note = "Each open site. The plan's placements have the same by system."
    return Table("Sites", rows, columns, note=note, key_columns=2, media=Medium.DATA, sheet="Racks and power")


def _campuses_and_carbon(plan: Plan) -> Section:
    series = PlanSeries(plan)
    campuses = grouped(plan.campus_usage, lambda row: row.campus)
    fullest = {
        name: max(row.allocated_kw / (row.capacity_kw or 1) for row in rows)
        for name, rows in campuses.items()
    }
    drawn = []
    for name in sorted(campuses, key=lambda name: -fullest[name])[:_MOST_CAMPUSES]:
        bar = series.by_period(
            "Allocated", charts.DARK, {row.period: row.allocated_kw for row in campuses[name]}
        )
        limit = series.by_period(
            "Limit", charts.LIMIT, {row.period: row.capacity_kw for row in campuses[name]}
        )
        title = f"{name}: up to {percent(fullest[name])} of its power"
        drawn.append(BarChart(title, "kW at the campus", series.periods, [bar], [limit]))
    emitted = series.of_field("Emitted", charts.MID, "carbon_tonnes")
    drawn += series.chart_if_any("Emissions", "Tonnes of CO2e", [emitted])
    title, intro = "Carbon", wording.emissions(plan)
    if campuses:
        title = "Campus power and carbon" if plan.summary.carbon_tonnes else "Campus power"
        intro = f"A campus's sites take their facility power and its headroom. {intro}"
    note = left_out(len(campuses), "campuses", _MOST_CAMPUSES, "fullest")
    columns = [
        *map(column.text, ("Campus", "Period")),
        *map(column.number, ("Capacity kW", "Allocated kW", "Free kW")),
    ]
    usage = Table(
        "Campuses", sorted(plan.campus_usage, key=lambda row: row.campus), columns, media=Medium.DETAILS
    )
    return Section(
        title, [Charts(drawn, intro=intro, note=note, height=1.0), usage, _supplies(plan)], anchor="power"
    )


def _supplies(plan: Plan) -> Table:
    hours = _HOURS_PER_MONTH * Calendar.of(plan.horizon).months
    rows = [
        [*key, its[0].period, its[-1].period, sum(row.mean_kw for row in its) * hours / 1000]
        for key, its in grouped(plan.power_supplies, lambda row: (row.power_option, row.site)).items()
    ]
    columns = [*map(column.text, ("Option", "Site", "From", "Through")), column.number("MWh")]
    return Table("Energy from power options", rows, columns)
