"""The series in a table whose rows each cover an interval."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from fleetplan.files.reading import FileError
from fleetplan.files.traffic import names
from fleetplan.files.traffic.grid import TimeBase, TimeGrid, time_base
from fleetplan.files.traffic.options import DAY, ProfileOptions
from fleetplan.files.traffic.series import MeanLength, RateSeries
from fleetplan.files.traffic.table import UsageTable
from fleetplan.schema.words import count, quoted


def history_series(table: UsageTable, options: ProfileOptions) -> Iterator[RateSeries]:
    """A series for each column of demand in each group of rows."""
    demands = {name: table.figures[name] for name in table.columns.demands}
    demands = demands or {table.tokens["output"].columns[0]: table.tokens["output"].values}
    places = table.labels.assign(**{"": table.instants(list(table.labels.columns))})  # No label is unnamed.
    copies = places.join(table.figures.add_prefix(" ")).duplicated() & (not table.has_ids)
    clashes = places[~copies].duplicated() & (not table.has_ids)
    tokens = {part: each.values for part, each in table.tokens.items()}
    if table.is_report:  # A bill has no outages. It leaves out what was not used.
        options = replace(options, zeros_are_real=True)
    for group, positions in table.rows_by(table.columns.groups or _grouping(table, places)):
        for name, values in demands.items():
            rows = pd.DataFrame({"time": places[""], "demand": values, **tokens})[~copies]
            own = rows.loc[rows.index.intersection(pd.Index(positions))]
            measure = table.columns.measures[name]
            sums = _sums(own, table, options)
            is_count = names.is_demand(name) or not table.columns.demands
            base = time_base(
                measure, sums["demand"].to_numpy(), options, "count" if is_count else None, table.is_report
            )
            _check_sums(own, clashes, base, table)
            times, remarks = _whole_intervals(rows, table) if base == "count" else (sums.index, [])
            sums = sums.reindex(times).fillna(0) if table.is_report else sums[sums.index.isin(times)]
            if sums.empty or (table.is_report and own["demand"].isna().all()):
                continue
            grid = TimeGrid(sums.index.to_numpy(), table.clock)
            series = grid.series(sums["demand"].to_numpy(), base, measure, options)
            is_generic = len(demands) == 1 and table.tokens  # Its heading then names no service.
            column = _only_service(table) if is_generic else names.without_unit(name)
            series.name = (
                "-".join(filter(None, (group, column or name))) if len(demands) > 1 else group or column
            )
            series.warnings += remarks
            if copied := len(positions) - len(own):
                series.warnings.append(f"{count(copied, 'row')} repeated another exactly, and counted once.")
            if added := len(own) - own["time"].nunique():
                series.basis += f", with {count(added, 'row')} added to another of the same time"
            if len(demands) == 1:
                series.lengths = dict(_lengths(table, sums, grid, base, options))
            elif table.tokens:
                series.warnings.append("Lengths need one column of requests. Pick it with --column.")
            yield series


def _grouping(table: UsageTable, places: pd.DataFrame) -> list[str]:
    """The column that names the series: a model or a service, or else what tells rows of one time apart."""
    varied = [name for name in table.labels.columns if len(set(table.labels[name].unique()) - {""}) > 1]
    if services := [name for name in varied if names.names_a_service(name)]:
        return services[:1]
    rows = {
        name: len(places[["", name]].drop_duplicates()) for name in varied if not names.names_an_account(name)
    }
    telling = [name for name in rows if rows[name] > places[""].nunique()]
    return [max(telling, key=rows.__getitem__)] if telling else []


def _only_service(table: UsageTable) -> str:
    """The model or the service that all rows name, if there is one."""
    labels = (table.labels[name].unique() for name in table.labels.columns if names.names_a_service(name))
    return next((str(found[0]) for found in labels if len(found) == 1), "")


def _sums(rows: pd.DataFrame, table: UsageTable, options: ProfileOptions) -> pd.DataFrame:
    """The rows of each time as one. Mean lengths are weighted by their requests."""
    means = [part for part in table.tokens if _holds_means(table, part, options)]
    weighted = rows.assign(**{part: rows[part] * rows["demand"] for part in means})
    sums = weighted.groupby("time").sum(min_count=1)
    return sums.assign(**{part: sums[part] / sums["demand"] for part in means})


def _check_sums(rows: pd.DataFrame, clashes: "pd.Series[bool]", base: TimeBase, table: UsageTable) -> None:
    """Refuses rows of one time that do not add up: counters, two rates of one thing, or a total."""
    shared = rows["time"].duplicated()
    if base != "count" and (wrong := shared if base == "counter" else shared & clashes[rows.index]).any():
        raise FileError(
            f"Rows for {table.clock.show(rows['time'][wrong].iloc[0])} differ. Give --group-by for each "
            "column that tells them apart, --time-zone if the clocks went back then, or --kind log if each "
            "row is one request."
        )
    for name in table.labels.columns if shared.any() else ():
        labels = table.labels[name][rows.index].unique()
        if len(labels) > 1 and (total := next(filter(names.is_sum_of_others, labels), None)):
            raise FileError(
                f"Rows whose {quoted(name)} is {quoted(total)} would count the others twice. Remove them."
            )


def _whole_intervals(rows: pd.DataFrame, table: UsageTable) -> tuple[pd.Index, list[str]]:
    """The times of a file's counts, without a first or last interval that the export cut short."""
    totals = rows.groupby("time")["demand"].sum()
    if table.is_report:  # Its dates may run from before the first use, and on into the future.
        totals = _while_in_use(totals)
    steps, parts = np.diff(totals.index), []
    if len(steps) > 2 and steps[0] % DAY and steps[0] < 0.85 * steps[1:].min():
        parts.append(totals.index[0])
    if len(steps) > 5 and 0 < totals.iloc[-1] < totals.iloc[1:-1].min() / 2:
        parts.append(totals.index[-1])
    remark = "The interval from {} looks only partly recorded, and is left out."
    return totals.index.drop(parts), [remark.format(table.clock.show(time)) for time in parts]


def _while_in_use(totals: "pd.Series[float]") -> "pd.Series[float]":
    """A report's totals without an idle start or end, unless it is as idle in between, as on weekends."""
    if not len(used := np.flatnonzero(totals > 0)):
        return totals.iloc[:0]
    longest_pause = np.diff(used).max(initial=1) - 1
    start = used[0] if used[0] > longest_pause else 0
    end = used[-1] + 1 if len(totals) - 1 - used[-1] > longest_pause else len(totals)
    return totals.iloc[start:end]


def _holds_means(table: UsageTable, part: str, options: ProfileOptions) -> bool:
    name = table.tokens[part].columns[0]
    is_named = names.is_mean(name) and not table.columns.measures[name].seconds
    return bool(table.columns.demands) and (options.lengths == "means" if options.lengths else is_named)


def _lengths(
    table: UsageTable, sums: pd.DataFrame, grid: TimeGrid, base: TimeBase, options: ProfileOptions
) -> Iterator[tuple[str, MeanLength]]:
    """The mean tokens for each unit of demand. A busy window weighs more, as it has more requests."""
    rates = grid.per_second(sums["demand"].to_numpy(), base)
    for part, tokens in table.tokens.items():
        values = sums[part].to_numpy()
        seconds = table.columns.measures[tokens.columns[0]].seconds
        if _holds_means(table, part, options):
            token_rates = values * rates
            basis = f"mean of {tokens.source}, weighted by requests"
        elif options.lengths or seconds or base in ("count", "counter") or not table.columns.demands:
            own_base = seconds or ("count" if table.columns.demands and base != "counter" else base)
            token_rates = grid.per_second(values, own_base)
            basis = f"sum of {tokens.source} over that of demand"
        else:
            raise FileError(
                f"Column {tokens.source} may hold each interval's tokens, or a request's. "
                "Give --lengths sums or means."
            )
        if (both := (rates > 0) & ~np.isnan(token_rates)).any():
            yield part, MeanLength(float(token_rates[both].sum() / rates[both].sum()), basis)
