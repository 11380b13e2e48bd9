"""Workloads from request logs and histories of rates."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from fleetplan.files.traffic.trend import fit_slope
from fleetplan.v1 import DemandUnit, InvalidInputError
from tests.support.traffic import BUSY_AT_NINE, DAY, MONDAY, UNIX_MONDAY, history, log, prometheus


def busiest_hour(profile):
    return int(np.argmax(profile.workload.daily_shape))


def test_a_history_gives_its_mean_peak_and_daily_shape(profile):
    found = profile(history(BUSY_AT_NINE * 7))
    assert (found.workload.demand, found.workload.peak_demand, found.warnings) == ([7], [30], [])
    assert found.workload.daily_shape == pytest.approx([rate / 7 for rate in BUSY_AT_NINE], abs=1e-3)
    assert profile(history(BUSY_AT_NINE * 7), peak_window=7200).peak == 18
    bursts = profile(history(BUSY_AT_NINE * 7), peak_percentile=90)
    assert (bursts.peak, bursts.workload.peak_demand) == (6, [7])
    assert "below the mean" in bursts.warnings[0]


@pytest.mark.parametrize(
    ("options", "mean", "gap_hours"),
    [({}, 8, 4), ({"zeros_are_real": True}, 6.4, 3), ({"missing_is_zero": True}, 4, 0)],
)
def test_gaps_are_not_zeros_unless_the_user_says_so(profile, options, mean, gap_hours):
    found = profile(history([8, 8, None, "", "NaN", 0, 8, 8]), **options)
    assert (found.mean, found.gap_seconds) == (mean, gap_hours * 3600)
    assert ("2 blank" in found.warnings[0]) == bool(gap_hours)


@pytest.mark.parametrize(
    ("header", "values", "options", "mean"),
    [
        ("time,requests", [7200, 3600], {}, 1.5),
        ("time,RPM", [60, 120], {}, 1.5),
        ("time,value", [3600, 7200], {"kind": "per-hour"}, 1.5),
        ("time,requests_total", [3600 * n for n in (*range(20, 32), 1, 2, 3)], {}, 1),
        ("time,requests", [3600 * n for n in range(1, 6)], {"kind": "counter"}, 1),
        ("time,requests", [3600 * n for n in range(1, 6)], {"kind": "count"}, 3),
        ("time,rps", ['"1,200.5"', '"1,000"'], {}, 1100.25),
    ],
)
def test_values_become_a_rate_per_second(profile, header, values, options, mean):
    assert profile(history(values, header), **options).mean == mean


def test_demand_in_tokens_counts_output_alone(profile):
    found = profile(history(["36000,3600", "72000,7200"], "time,input_tokens,output_tokens"), kind="count")
    assert (found.mean, found.workload.demand_unit) == (1.5, DemandUnit.DEMAND_UNIT_OUTPUT_TOKENS_PER_SECOND)


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("time,requests,input_tokens", ["30,3000", "10,5000", "7,"]),
        ("time,rps,avg_prompt_tokens", ["30,100", "10,500"]),
        ("time,rpm,input_tokens_per_second", ["30,50", "10,83.333"]),
    ],
)
def test_every_request_weighs_the_same_in_a_length(profile, header, values):
    assert profile(history(values, header)).workload.inference.input_tokens == 200


def test_series_are_columns_or_groups_of_rows(profiles):
    wide = profiles(history(["1,5,0,0.1", "3,7,0,0.1"], "time,chat_rps,code_rps,old_rps,error_rate"))
    rows = history(["code,7", "Code ,5"], "time,pool,rps") + history(["chat,1", "chat,3", "old,1"], "")
    long = profiles(rows)
    for found in (wide, long):
        assert {each.workload.id: each.mean for each in found} == {"chat": 2, "code": 6}
        assert "no traffic: 'old'" in found[0].warnings[-1]


def test_a_log_gives_rates_and_lengths(profile):
    seconds = [*np.arange(0, 240, 0.5), *np.arange(240, 300, 0.125)]
    text = log(reversed(seconds), "TIMESTAMP,ContextTokens,GeneratedTokens,cached_input_tokens", ",900,70,5")
    found = profile(text, peak_percentile=100, model="ours")
    assert (found.mean, found.peak) == pytest.approx((3.2, 8), rel=0.01)
    inference = found.workload.inference
    assert (inference.model, inference.input_tokens, inference.output_tokens) == ("ours", 900, 70)
    assert not found.workload.daily_shape
    assert found.trend is None


def test_an_outage_in_a_log_is_a_gap_but_a_quiet_minute_is_not(profile):
    busy = log([*range(600), *range(1200, 1800)])
    assert (profile(busy).mean, profile(busy).gap_seconds) == (1, 600)
    assert profile(busy, zeros_are_real=True).mean == pytest.approx(2 / 3)
    quiet = profile(log(np.random.default_rng(1).exponential(100, 2500).cumsum()))
    assert (quiet.mean, quiet.gap_seconds) == (pytest.approx(0.01, rel=0.05), 0)


def test_a_log_is_parted_by_a_column(profiles):
    text = log(np.arange(0, 120, 0.5), "ts,model", ",big") + log(range(120), "", ",small")
    assert "mixes 2 values of 'model'" in profiles(text)[0].warnings[0]
    found = {each.workload.id: each.mean for each in profiles(text, group_by=["model"])}
    assert found == pytest.approx({"big": 2, "small": 1}, rel=0.01)


def test_a_prometheus_query_gives_a_workload_for_each_series(profiles, profile):
    text = prometheus(
        ({"job": "vllm", "model": "a"}, [2, "NaN", None, 4]), ({"job": "vllm", "model": "b"}, [5, "+Inf", 5])
    )
    assert [(each.workload.id, each.mean, each.gap_seconds) for each in profiles(text)] == [
        ("a", 3, 120),
        ("b", 5, 60),
    ]
    counter = profile(prometheus(({"__name__": "vllm:generation_tokens_total"}, [600, 1200, 60, 660])))
    assert counter.mean == 10
    assert counter.workload.demand_unit == DemandUnit.DEMAND_UNIT_OUTPUT_TOKENS_PER_SECOND


@pytest.mark.parametrize(
    ("header", "stamp", "options"),
    [
        ("when", lambda t: f"{t:%d/%m/%Y %H:%M}", {"date_order": "dmy"}),
        ("when", lambda t: f"{t + timedelta(days=10):%m/%d/%y %I:%M:%S %p}", {}),
        ("when", lambda t: f"{t:%d.%m.%Y %H:%M}", {}),
        ("when", lambda t: f"{t + timedelta(hours=2):%d/%b/%Y:%H:%M:%S} +0200", {}),
        ("when", lambda t: f"{t - timedelta(hours=5):%Y-%m-%dT%H:%M}-05:00", {}),
        ("date,time", lambda t: f"{t:%Y-%m-%d,%H:%M}", {}),
        ("ts", lambda t: t.replace(tzinfo=UTC).timestamp() * 1000, {}),
        ("t_seconds", lambda t: (t - MONDAY).total_seconds(), {}),
        ("t", lambda t: (t - MONDAY) / timedelta(days=1) + 46083, {"time_unit": "excel"}),
    ],
)
def test_times_are_read_as_people_write_them(profile, header, stamp, options):
    found = profile(history(BUSY_AT_NINE * 3, f"{header},rps", stamp=stamp), **options)
    assert (busiest_hour(found), found.span_seconds, found.gap_seconds) == (9, 3 * DAY, 0)


def test_the_daily_shape_follows_the_plans_clock(profile):
    plain, elapsed = history(BUSY_AT_NINE * 2), "\n".join(f"{h},{v}" for h, v in enumerate(BUSY_AT_NINE))
    assert busiest_hour(profile(plain, time_zone="Asia/Tokyo")) == 9
    assert busiest_hour(profile(plain, time_zone="Asia/Tokyo", file_time_zone="UTC")) == 18
    assert busiest_hour(profile("hour,rps\n" + elapsed, start="2026-03-02T03:00Z", time_zone="-05:00")) == 7


@pytest.mark.parametrize("step", [600, 3600])
@pytest.mark.parametrize("start", [datetime(2026, 3, 28, tzinfo=UTC), datetime(2026, 10, 24, tzinfo=UTC)])
def test_a_change_of_the_clocks_is_neither_a_gap_nor_a_repeat(profile, start, step):
    def stamp(time):
        return time.astimezone(ZoneInfo("Europe/Paris")).replace(tzinfo=None)

    values = range(1, 3 * DAY // step + 1)
    found = profile(history(values, step=step, stamp=stamp, start=start), time_zone="Europe/Paris")
    assert (found.span_seconds, found.gap_seconds) == (3 * DAY, 0)


def test_a_spreadsheet_may_have_a_title_semicolons_and_decimal_commas(profile):
    text = "Traffic by hour;\n\nZeit;rps\n02.03.2026 00:00;1.000,5\n02.03.2026 01:00;2.000\n"
    assert profile(text).mean == 1500.25


def daily(days, growth, noise=0.03):
    """Weekends are at half."""
    day = np.arange(days)
    level = 100 * (1 + growth) ** (day / 365.25) * np.where(day % 7 < 5, 1, 0.5)
    return level * np.exp(np.random.default_rng(days).normal(0, noise, days))


def test_a_long_steady_rise_sets_growth_and_demand_starts_from_its_end(profile):
    found = profile(history(daily(364, 0.8), step=DAY))
    assert found.workload.growth_per_year == pytest.approx(0.8, abs=0.05)
    assert found.workload.demand[0] == pytest.approx(180 * 6 / 7, rel=0.02)
    assert found.trend.low < 1.8 ** (7 / 365.25) - 1 < found.trend.high


def test_monthly_counts_allow_for_the_length_of_each_month(profile):
    rows = (f"2026-{month:02},{days * DAY}" for month, days in enumerate((31, 28, 31, 30, 31), 1))
    found = profile("\n".join(["month,requests", *rows]), peak_percentile=100)
    assert (found.mean, found.peak) == (1, 1)


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        (daily(7, 0), "too short"),
        (daily(14, 50), "needs 12 weeks"),
        (daily(180, 0), "no growth at all"),
        (daily(180, 0) * np.where(np.arange(180) < 90, 1, 1.3), "no growth at all|too loose"),
    ],
)
def test_growth_is_not_set_on_a_history_that_does_not_support_it(profile, values, reason):
    found = profile(history(values, step=DAY))
    assert not found.workload.HasField("growth_per_year")
    assert any(words in found.basis["growth_per_year"] for words in reason.split("|"))


def test_weekends_and_gaps_at_night_are_no_trend(profile):
    hours = np.outer(daily(14, 0, noise=0), BUSY_AT_NINE)
    hours[7:, :5] = 0
    assert profile(history(hours.ravel())).trend.per_week == pytest.approx(0, abs=0.005)


@pytest.mark.parametrize("days", [14, 42, 182])
def test_the_trends_interval_holds_the_truth_though_the_noise_runs_in_streaks(days):
    noise = np.random.default_rng(days).normal(0, 0.05, (200, days))
    for day in range(1, days):
        noise[:, day] += 0.6 * noise[:, day - 1]
    slopes = [fit_slope(np.arange(days) * float(DAY), np.exp(row)) for row in noise]
    assert 0.9 <= np.mean([abs(slope.value) <= slope.margin for slope in slopes]) < 1


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "is empty"),
        ("time,rps\n", {}, "no rows under"),
        ("2026-03-02,5\n2026-03-03,6", {}, "No row names the columns"),
        ("name,rps\na,1\nb,2", {}, "--time-column"),
        (history(["2026-03-02,1"] * 2, "start,end,rps"), {}, "--time-column: 'start' or 'end'"),
        ("day,rps\n01/02/2026,1\n02/02/2026,1", {}, r"csv:2: .*two ways. Give --date-order"),
        ("day,rps\n13/02/2026,1\n02/14/2026,1", {}, "not in the order of the others"),
        ("t,rps\n0,1\n60,1", {}, "--time-unit"),
        ("Start time,rps\n46083.0,1\n46083.5,1", {}, "--time-unit"),
        ("t;rps\n2026-03-02;1.200\n2026-03-03;900", {}, "--decimal-mark"),
        (history([1, "many", 1]), {}, "csv:3: 'many' in column 'rps' is not a number"),
        (history([1, -1]), {}, "csv:3: '-1'"),
        (history([1, "1,200"]), {}, "csv:3: .*more cells"),
        (history([1, 2]) + "\nTotal,3", {}, "csv:4: 'Total' in column 'time' is not a time"),
        (history([1, 2]) + history([1, 3], ""), {}, "Rows for 2026-03-02 01:00 differ.*--group-by"),
        (history([0, ""]), {}, "zero or blank"),
        (history([5, 3, 4], "time,value"), {}, "--kind count"),
        (history(["a,5"] * 9, "time,pool,value") + history(["b,5"] * 4, ""), {}, "--kind count"),
        (history(range(1, 9), "time,requests"), {}, "keeps rising.*--kind counter"),
        (history([5, 3], "time,load"), {"columns": ["lode"]}, "Did you mean 'load'"),
        (history([5, 3], "time,tps"), {"kind": "per-second"}, "--unit output-tokens"),
        (history(["5,900"] * 2, "time,rps,input_tokens"), {}, "--lengths sums or means"),
        (history([1, 2]), {"peak_window": 60}, "Raise --peak-window"),
        (history([1, 2]), {"peak_percentile": 0.99}, "--peak-percentile"),
        (history([1, 2]), {"time_zone": "Mars/Base"}, "--time-zone: 'Mars/Base'"),
        (history([1, 2]), {"kind": "rates"}, "--kind cannot be 'rates'"),
        (log([1, 4.5, 5, 11.2, 18.9], "ts,requests", ",1"), {}, "not evenly spaced.*--kind log"),
        (log([-UNIX_MONDAY, 1, 2.5, 7]), {}, "1970.*stray"),
        (prometheus(({}, [*range(50, 70), *range(60, 80)])), {}, "keeps rising"),
        (prometheus(({"__name__": "vllm:num_requests_running"}, [3, 1])), {}, "not named as a rate"),
        (prometheus(), {}, "matched no series"),
        ('{"data": {"resultType": "vector"}}', {}, "one instant"),
        ('{"data": [', {}, "not the JSON of a Prometheus"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_refused_with_the_remedy(profiles, text, options, message):
    with pytest.raises(InvalidInputError, match=message):
        profiles(text, **options)
