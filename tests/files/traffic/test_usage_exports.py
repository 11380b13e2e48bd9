"""Workloads from usage as Grafana, Prometheus, OpenAI, Anthropic and LiteLLM export it."""

import csv
import io
import json
import random
from datetime import timedelta

import numpy as np
import pytest

from fleetplan.v1 import DemandUnit, InvalidInputError
from tests.support.traffic import DAY, MONDAY, UNIX_MONDAY, history, log, prometheus

ARRIVALS = np.random.default_rng(0).exponential(0.5, 600).cumsum()


def lengths(found):
    inference = found.workload.inference
    return inference.input_tokens, inference.output_tokens, inference.cached_prompt_fraction


def means(found):
    return {each.workload.id: pytest.approx(each.mean) for each in found}


def json_lines(record):
    return "".join(json.dumps({"created": UNIX_MONDAY + second, **record}) + "\n" for second in ARRIVALS)


def as_csv(records):
    text = io.StringIO()
    writer = csv.DictWriter(text, records[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


@pytest.mark.parametrize(
    ("header", "values", "mean"),
    [
        ("Time,chat", ["950 req/s", "1.25K req/s"], 1100),
        ("Time,chat", ["60 req/min", "180 req/min"], 2),
        ("Time,chat", ["60 ops/m", "180 ops/m"], 2),
        ("Time,chat", ["3 c/s", "5 c/s"], 4),
        ("Time,chat", ["3 reqps", "5 reqps"], 4),
        ("Time,Requests", ["720 K", "1.44 Mil"], 300),
        ("Time,Requests (thousands)", [3.6, 10.8], 2),
        ("Time,Avg requests per day", [DAY, 3 * DAY], 2),
        ("Time,value,unit", ["60,req/min", "180,req/min"], 2),
        ("Requests per minute\nTime,chat", [60, 180], 2),
        ("Requests in thousands\nTime,requests", [3.6, 10.8], 2),
        ("Monthly usage report\nTime,requests", [3600, 10800], 2),
        ("Time,sum(increase(http_requests_total[1d]))", [DAY, 3 * DAY], 2),
        ("Time,sum(increase(http_requests_total[1h30m]))", [5400, 16200], 2),
        ("Time,sum(increase(http_requests_total[$__interval]))", [3600, 10800], 2),
        ('Time,"sum(rate(http_requests_total{path=""/m"",code!=""error""}[5m]))"', [1, 3], 2),
        ("Time,chat,latency,GPU", ["1 req/s,30 ms,80%", "3 req/s,1.2 s,85%"], 2),
    ],
)
def test_a_unit_is_applied_wherever_it_stands(profile, header, values, mean):
    assert profile(history(values, header)).mean == pytest.approx(mean)


def test_a_range_longer_than_the_step_is_not_divided_by_the_step(profile):
    found = profile(history([3600, 7200, 3600, 7200], "Time,increase(requests_total[1h])", step=300))
    assert found.mean == 1.5
    assert "range of 1 hour" in found.warnings[0]


def test_a_rate_of_output_tokens_is_demand(profile):
    found = profile(history([100, 300], "Time,sum(rate(vllm:generation_tokens_total[5m]))"))
    assert (found.mean, found.workload.demand_unit) == (200, DemandUnit.DEMAND_UNIT_OUTPUT_TOKENS_PER_SECOND)


def test_columns_that_are_not_used_are_listed(profile):
    assert "Not used: 'spend'" in profile(history(["1,9", "3,8"], "time,rps,spend")).basis["id"]


# Each is a prompt of 1,000 tokens, 600 of them from the cache, and an answer of 300 with 200 of reasoning.
USAGES = {
    "openai chat": {
        "prompt_tokens": 1000,
        "completion_tokens": 300,
        "total_tokens": 1300,
        "prompt_tokens_details": {"cached_tokens": 600, "audio_tokens": 0},
        "completion_tokens_details": {"reasoning_tokens": 200, "accepted_prediction_tokens": 0},
    },
    "openai responses": {
        "input_tokens": 1000,
        "output_tokens": 300,
        "input_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 100},
        "output_tokens_details": {"reasoning_tokens": 200},
    },
    "anthropic": {
        "input_tokens": 100,
        "cache_read_input_tokens": 600,
        "cache_creation_input_tokens": 300,
        "cache_creation": {"ephemeral_5m_input_tokens": 200, "ephemeral_1h_input_tokens": 100},
        "output_tokens": 300,
        "server_tool_use": {"web_search_requests": 1},
    },
    "litellm": {
        "prompt_tokens": 1000,
        "completion_tokens": 300,
        "cache_read_input_tokens": 600,
        "cache_creation_input_tokens": 300,
        "prompt_tokens_details": {"cached_tokens": 600},
    },
    "gemini": {
        "promptTokenCount": 1000,
        "cachedContentTokenCount": 600,
        "candidatesTokenCount": 100,
        "thoughtsTokenCount": 200,
        "totalTokenCount": 1300,
    },
    "hits and misses": {
        "prompt_tokens": 1000,
        "prompt_cache_hit_tokens": 600,
        "prompt_cache_miss_tokens": 400,
        "completion_tokens": 300,
    },
}


@pytest.mark.parametrize("usage", USAGES.values(), ids=USAGES)
def test_every_token_of_a_json_log_is_counted_once(profile, usage):
    found = profile(json_lines({"response": {"model": "m", "usage": usage}, "tags": [1, 2]}))
    assert (found.mean, lengths(found)) == (pytest.approx(2, rel=0.1), (1000, 300, 0.6))


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("input_tokens,cache_read_input_tokens,output_tokens", "900,100,5", (1000, 5, 0.1)),
        ("input_tokens,cache_read_tokens,output_tokens,total_tokens", "1000,100,5,1005", (1000, 5, 0.1)),
        ("input_tokens,cached_tokens,output_tokens,total_tokens", "900,100,5,1005", (1000, 5, 0.1)),
        ("prompt_tokens,cached_tokens,completion_tokens", "100,900,5", (1000, 5, 0.9)),
        ("prompt_tokens,completion_tokens,reasoning_tokens", "10,50,450", (10, 500, 0)),
        ("prompt_tokens,completion_tokens,reasoning_tokens", "10,500,450", (10, 500, 0)),
        ("prompt_tokens,completion_tokens,reasoning_tokens,total_tokens", "10,450,50,510", (10, 500, 0)),
    ],
)
def test_the_figures_say_whether_a_part_is_included_or_else_the_names_do(profile, header, cells, expected):
    assert lengths(profile(log(ARRIVALS, f"time,{header}", f",{cells}"))) == expected


def test_a_key_that_first_comes_late_in_a_log_is_counted(profile):
    usages = [{"input_tokens": 100}] * 9000 + [{"input_tokens": 100, "cache_read_input_tokens": 9000}] * 1000
    text = "\n".join(json.dumps({"ts": UNIX_MONDAY + at / 10, **each}) for at, each in enumerate(usages))
    assert lengths(profile(text)) == (1000, 0, 0.9)


@pytest.mark.parametrize("saved", ["array", "page", "csv"])
def test_litellms_spend_logs_are_read_however_they_were_saved(profile, saved):
    metadata = {
        "usage_object": USAGES["litellm"],
        "model_map_information": {"rpm": 60, "max_input_tokens": 9},
    }
    rows = [
        {
            "request_id": f"id-{second}",
            "spend": 0.01,
            "total_tokens": 1300,
            "prompt_tokens": 1000,
            "completion_tokens": 300,
            "endTime": f"{MONDAY + timedelta(seconds=2 * second)}",
            "startTime": f"{MONDAY + timedelta(seconds=second)}",
            "completionStartTime": f"{MONDAY + timedelta(seconds=second + 1)}",
            "model": "m",
            "metadata": json.dumps(metadata) if saved == "csv" else metadata,
        }
        for second in ARRIVALS
    ]
    text = {"array": json.dumps(rows, indent=1), "page": json.dumps({"data": rows, "total": 600})}
    found = profile(text.get(saved) or as_csv(rows))
    assert (found.mean, lengths(found)) == (pytest.approx(2, rel=0.1), (1000, 300, 0.6))


def openai_result(model, project, rate):
    requests = rate * DAY
    tokens = {"input": 1000, "output": 300, "input_cached": 600, "input_uncached": 400, "input_text": 400}
    counts = {f"{name}_tokens": each * requests for name, each in tokens.items()}
    return {"project_id": project, "model": model, "num_model_requests": requests, **counts}


def openai_buckets():
    """Two projects use the big model on eight days, and one the small model on two. Two days are to come."""
    for day in range(10):
        results = [openai_result("big", "a", 1), openai_result("big", "b", 2)] if day < 8 else []
        if day in (2, 5):
            results.append(openai_result("small", "a", 4))
        start = UNIX_MONDAY + day * DAY
        yield {"object": "bucket", "start_time": start, "end_time": start + DAY, "results": results}


@pytest.mark.parametrize("saved", ["page", "pages", "list", "csv"])
def test_openais_usage_adds_up_by_model(profiles, saved):
    buckets = list(openai_buckets())
    pages = [{"data": buckets[:7], "has_more": True}, {"data": buckets[7:], "has_more": False}]
    rows = [
        {"start_time": bucket["start_time"], "end_time": bucket["end_time"], **result}
        for bucket in buckets
        for result in bucket["results"] or [{}]
    ]
    texts = {
        "page": json.dumps({"data": buckets}),
        "pages": "".join(json.dumps(page, indent=2) for page in pages),
        "list": json.dumps(pages),
        "csv": as_csv(rows),
    }
    found = profiles(texts[saved])
    assert means(found) == {"big": 3, "small": 1}
    assert [lengths(each) for each in found] == [(1000, 300, 0.6)] * 2
    assert not any(word in str(found[0].warnings) for word in ("pages", "Gaps", "Left out"))


def test_a_report_with_pages_to_come_says_so(profiles):
    found = profiles(json.dumps({"data": list(openai_buckets())[:7], "has_more": True}))
    assert "more pages" in str(found[0].warnings)


@pytest.mark.parametrize("scale", [1, DAY])
@pytest.mark.parametrize("saved", ["json", "csv"])
def test_anthropics_usage_gives_output_tokens_and_the_prompts_beside_them(profile, saved, scale):
    days = [MONDAY + timedelta(day) for day in range(7)]
    result = {
        "uncached_input_tokens": 100 * scale,
        "cache_creation": {
            "ephemeral_5m_input_tokens": 200 * scale,
            "ephemeral_1h_input_tokens": 100 * scale,
        },
        "cache_read_input_tokens": 600 * scale,
        "output_tokens": 250 * scale,
        "server_tool_use": {"web_search_requests": 3},
    }
    results = [{**result, "api_key_id": key} for key in "ab"]
    buckets = [
        {"starting_at": f"{day}Z", "ending_at": f"{day + timedelta(1)}Z", "results": results} for day in days
    ]
    parts = ("no_cache", "cache_write_5m", "cache_write_1h", "cache_read")
    inputs = ",".join(f"usage_input_tokens_{part}" for part in parts)
    header = f"usage_date_utc,api_key,{inputs},usage_output_tokens"
    cells = ",".join(str(each * scale) for each in (100, 200, 100, 600, 250))
    lines = [header, *(f"{day.date()},{key},{cells}" for day in days for key in "ab")]
    found = profile(json.dumps({"data": buckets}) if saved == "json" else "\n".join(lines))
    assert found.workload.demand_unit == DemandUnit.DEMAND_UNIT_OUTPUT_TOKENS_PER_SECOND
    assert (found.mean, lengths(found)) == (pytest.approx(500 * scale / DAY), (0, 0, 0.6))
    assert "4 times output_tokens" in found.basis["inference.input_tokens"]


def test_litellms_daily_activity_is_not_counted_again_for_each_breakdown(profiles):
    def metrics(rate):
        counts = {"api_requests": 1, "successful_requests": 1, "failed_requests": 0, "prompt_tokens": 1000}
        counts |= {"completion_tokens": 300, "cache_read_input_tokens": 600, "total_tokens": 1300}
        return {"metrics": {name: each * rate * DAY for name, each in counts.items()}}

    models = {"big": metrics(1) | {"api_key_breakdown": {"k": metrics(1)}}, "small": metrics(2)}
    breakdown = {"models": models, "providers": {"openai": metrics(3)}}
    days = [{"date": f"2026-03-0{day}", **metrics(3), "breakdown": breakdown} for day in (4, 3, 2)]
    found = profiles(json.dumps({"results": days, "metadata": {"total_api_requests": 9 * DAY}}))
    assert (means(found), lengths(found[0])) == ({"big": 1, "small": 2}, (1000, 300, 0.6))


@pytest.mark.parametrize("seed", range(5))
def test_splitting_and_shuffling_the_rows_of_a_report_changes_nothing(profile, seed):
    rng = random.Random(seed)
    rows = []
    for hour in range(12):
        cuts = [0, *sorted(rng.sample(range(1, 7200), rng.randrange(4))), 7200]
        for requests in np.diff(cuts):
            time = MONDAY + timedelta(hours=hour)
            rows.append(f"{time},key-{rng.randrange(2)},{requests},{requests * 50}")
    rng.shuffle(rows)
    found = profile("\n".join(["time,api_key,requests,input_tokens", *rows]))
    assert (found.mean, found.peak, found.workload.inference.input_tokens) == (2, 2, 50)


def test_rates_and_means_of_one_model_add_up_over_its_pods(profiles):
    rows = [history([cells] * 2, "") for cells in ("a,p1,1,100", "a,p2,3,500", "b,p3,5,70")]
    found = profiles("time,model,pod,rps,avg_input_tokens" + "".join(rows))
    assert (means(found), lengths(found[0])[0]) == ({"a": 4, "b": 5}, 400)


def test_exports_that_overlap_count_a_row_once(profile):
    found = profile(history([3600, 7200], "time,requests") + history([None, 7200, 3600], ""))
    assert (found.mean, "repeated another" in found.warnings[0]) == (pytest.approx(4 / 3), True)


def test_a_part_of_a_day_is_not_taken_for_a_whole_one(profile):
    whole = history([DAY] * 7 + [DAY / 4], "", step=DAY)
    found = profile(f"time,requests\n{MONDAY - timedelta(hours=12)},{DAY / 2}{whole}")
    assert (found.mean, found.span_seconds, str(found.warnings).count("partly recorded")) == (1, 7 * DAY, 2)


@pytest.mark.parametrize(("step", "scrape"), [(15, 60), (20, 30), (60, 120), (60, 60)])
def test_a_counter_read_more_often_than_it_is_scraped_gives_its_true_rate(profile, step, scrape):
    readings = [100 * scrape * (1 + at * step // scrape) for at in range(241)]
    found = profile(prometheus(({"__name__": "requests_total"}, readings), step=step))
    assert (found.mean, found.peak) == pytest.approx((100, 100), rel=0.05)


def test_a_sum_of_counters_that_dips_for_a_scrape_has_no_burst(profile):
    readings = [10**6 + 600 * at - 500_000 * (at == 40) for at in range(100)]
    assert profile(prometheus(({"__name__": "requests_total"}, readings)), peak_percentile=100).peak == 10


def test_a_remark_of_prometheus_is_passed_on(profile):
    assert "not a counter" in profile(prometheus(({}, [3, 1]), infos=["not a counter"])).warnings[0]


TWO_WORKERS = [300 * at + 10**6 * (1 + (at % 4 > 0)) for at in range(100)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (prometheus(({}, [3, 1]), warnings=["store is down"]), "may lack data: store is down"),
        (prometheus(({"__name__": "requests_total"}, TWO_WORKERS)), "not one counter"),
        (history(TWO_WORKERS, "time,requests_total"), "not one counter"),
        (history(["87 %", "20 %"] * 9, "time,gpu", step=5), "no column is named as requests"),
        (log(ARRIVALS, "time,model,temperature", ",m,71"), "Nothing shows that a row is a request"),
        (history(["a,900,70"] * 9, "time,model,input_tokens,output_tokens"), "--kind count.*--kind log"),
        (history(["5 req/s", "6 req/min"], "time,chat"), "csv:3: '6 req/min'"),
        (history(["5 ms", "6 ms"], "time,requests"), "'ms'"),
        (history(["5 req/s", "6 req/s"], "time,rpm"), "'rpm'.*'req/s'"),
        (history(["5 tokens/s", "6 tokens/s"], "time,chat"), "--unit output-tokens"),
        (history([5, 6], "time,sum(rate(requests_total[5m])) * 60"), "--kind"),
        (history([5, 6], "time,increase(requests_total[$__range])"), "--kind"),
        (history(["a,5"] * 2, "time,user,requests") + history(["Total,5"] * 2, ""), "'Total'.*twice"),
        (log([*ARRIVALS[:50], 365 * DAY, *ARRIVALS[50:]]), "csv:52: .*2027-03-02"),
        (history([5, 3] * 9) + "\n2062-03-02 09:00:00,4", "csv:20: .*2062"),
        (history([5, 3] * 9) + "\n0226-03-02 09:00:00,4", "csv:20: .*226"),
        (json_lines({}) + '{"created": 17', "csv:601: .*saved whole"),
        ("[1, 2]", "no record"),
        ('{"data": []}', "no rows"),
    ],
    ids=lambda value: value[-30:],
)
def test_usage_that_cannot_be_trusted_is_refused(profiles, text, message):
    with pytest.raises(InvalidInputError, match=message):
        profiles(text)


def test_failed_requests_do_not_shorten_the_others(profile):
    header = "Date,Requests,Successful,Failed,Prompt Tokens,Completion Tokens"
    days = history([f"{2 * DAY},{DAY},{DAY},{1000 * DAY},{200 * DAY}"] * 7, header, step=DAY)
    rows = [f"{UNIX_MONDAY + at},{1000 * (at % 2)},{200 * (at % 2)}" for at in range(3600)]
    from_days = profile(days)
    from_log = profile("\n".join(["timestamp,prompt_tokens,completion_tokens", *rows]), kind="log")
    assert (from_days.mean, from_log.mean) == pytest.approx((1, 0.5), rel=0.01)
    assert lengths(from_days)[:2] == lengths(from_log)[:2] == (1000, 200)


def test_a_column_that_totals_the_others_is_no_service(profiles):
    found = profiles(history(["1 req/s,2 req/s,3 req/s"] * 5, "Time,chat,search,Total"))
    assert means(found) == {"chat": 1, "search": 2}


def test_an_idle_weekend_at_the_end_of_a_report_counts_as_the_others_do(profile):
    week = [f"p,gpt,{7 * DAY},{700 * DAY},{70 * DAY}"] * 5 + ["p,gpt,0,0,0"] * 2
    header = "start_time_iso,project_id,model,num_model_requests,input_tokens,output_tokens"
    assert profile(history(week * 2, header, step=DAY)).mean == pytest.approx(5)
