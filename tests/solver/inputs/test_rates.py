"""Whose figure a rate rests on, and what a problem holds once its rates are derived."""

import re

import pytest

from fleetplan import solver
from fleetplan.files import read_problem, write_problem
from fleetplan.solver.pipeline.prepare import prepare
from fleetplan.v1 import Basis, Catalog, InvalidInputError
from tests.support.paths import ROOT
from tests.support.problems import cloud, hall, message, owned, paper, resolved, rows
from tests.support.sizing import (
    CATALOG,
    FP4,
    FP8,
    GIANT,
    NOBODY_WAITS,
    job,
    rate,
    served,
    size,
    sized,
)

USER, MEASURED, ESTIMATED = Basis.BASIS_USER, Basis.BASIS_MEASURED, Basis.BASIS_ESTIMATED
PUBLISHED = {"precision": FP4, "input_tokens": 1024, "output_tokens": 1024, "max_gpus_per_replica": 1}


def measured(**fields):
    return (
        job(system="h200", precision=FP8, output_tokens_per_second_per_gpu=1000, gpus_per_replica=2) | fields
    )


def chat(inference=None, **fields):
    unit = "DEMAND_UNIT_OUTPUT_TOKENS_PER_SECOND"
    return {"id": "chat", "demand": 1000, "demand_unit": unit, "inference": inference or job()} | fields


def problem(**tables):
    plain = {"systems": [{"id": "h200"}, {"id": "b200"}], "sites": hall(), "workloads": chat()}
    return paper(periods=2, start="2027", **plain | tables)


def prepared(**tables):
    return prepare(message(problem(**tables)), None, CATALOG)


def test_a_published_result_is_used_for_its_own_job_and_cited():
    found = served("llama3.3-70b", **PUBLISHED, **NOBODY_WAITS)
    assert (rate(found["b200"]), found["b200"].basis) == (pytest.approx(6842), MEASURED)
    assert "TensorRT-LLM" in found["b200"].note
    assert 1 < found["b200"].error_ratio <= found["b300"].error_ratio
    assert served("llama3.3-70b", **PUBLISHED | {"output_tokens": 3000})["b200"].basis == ESTIMATED


def test_a_system_that_was_not_measured_is_scaled_to_those_that_were():
    anchored, plain = served("llama3.3-70b", **PUBLISHED), served("llama3.1-70b", **PUBLISHED)
    b200, gb200, b300 = (rate(anchored[name]) / rate(plain[name]) for name in ("b200", "gb200", "b300"))
    assert (b300, anchored["b300"].basis) == (pytest.approx((b200 * gb200) ** 0.5), ESTIMATED)
    assert b300 != pytest.approx(1, abs=0.01)


def test_a_wider_precision_than_was_measured_is_scaled_too_and_so_is_no_faster():
    long = {"input_tokens": 1024, "output_tokens": 8192, "max_gpus_per_replica": 2} | NOBODY_WAITS
    found = [served("gpt-oss-120b", **long, precision=name) for name in ("PRECISION_BF16", FP8, FP4)]
    for system in ("h100", "h200", "b200", "gb300"):
        rates = [rate(each[system]) for each in found]
        assert rates == sorted(rates)
    assert (found[0]["h200"].basis, found[1]["h200"].basis) == (ESTIMATED, MEASURED)


def test_a_demand_that_cannot_fill_the_fastest_replica_gets_a_smaller_one():
    def on_racks(demand):
        workload = chat(job("kimi-k2", input_tokens=1000, max_tpot_ms=20), demand=demand)
        (found,) = prepared(systems=[{"id": "gb200"}], workloads=workload).estimates
        return found

    small, large = on_racks(100), on_racks(1e7)
    assert small.gpus_per_replica < large.gpus_per_replica
    assert small.gpus_per_replica * small.throughput_per_gpu > 100 / 0.7
    assert ("more than the demand needs" in small.note, large.note) == (True, "")


def test_results_of_two_rounds_are_never_ranked_against_each_other():
    newer = measured(model="llama3.3-70b", system="gb200", output_tokens_per_second_per_gpu=20_000)
    overlay = {"version": "2027", "measurements": [newer | PUBLISHED | {"gpus_per_replica": 1}]}
    found = sized({"inference": job("llama3.3-70b", **PUBLISHED, **NOBODY_WAITS)}, catalog=overlay)
    assert (rate(found["gb200"]), found["gb200"].basis) == (pytest.approx(20_000), MEASURED)
    assert (rate(found["b200"]) > 15_000, found["b200"].basis) == (True, ESTIMATED)


@pytest.mark.parametrize(
    "change",
    [
        {"models": [{"id": "llama3.3-70b", "kv_heads": 4}]},
        {"catalog": {"models": [{"id": "llama3.3-70b", "kv_heads": 4}]}},
        {"catalog": {"systems": [{"id": "b200", "hbm_tb_per_second": 6}]}},
    ],
)
def test_a_changed_model_or_system_is_not_the_one_that_was_measured(change):
    assert sized({"inference": job("llama3.3-70b", **PUBLISHED)}, **change)["b200"].basis == ESTIMATED


def test_your_measurement_wins_as_it_stands_and_is_derated():
    workload = {"inference": job(cached_prompt_fraction=0.2, **NOBODY_WAITS)}
    yours = sized(workload, measurements=[measured()])["h200"]
    assert (yours.basis, yours.gpus_per_replica, yours.error_band) == (USER, 2, 0)
    assert (rate(yours), yours.throughput_per_gpu) == pytest.approx((1000, 700))


def test_your_measurement_is_carried_to_other_lengths_by_the_estimates_ratio():
    def on_two(length, *measurements):
        workload = {"inference": job(input_tokens=length, **NOBODY_WAITS), "gpus_per_replica": {"h200": 2}}
        return sized(workload, measurements=list(measurements))["h200"]

    carried = on_two(3000, measured(), measured(input_tokens=9000, output_tokens_per_second_per_gpu=1))
    assert rate(carried) == pytest.approx(1000 * rate(on_two(3000)) / rate(on_two(2000)))
    assert (carried.basis, carried.error_band > 0, "carries it here" in carried.note) == (USER, True, True)


def test_your_measurement_rates_hardware_that_has_no_figures_but_only_for_its_own_job():
    request = {"catalog": {"systems": [{"id": "own"}]}, "measurements": [measured(system="own")]}
    assert rate(sized({"inference": job()}, **request)["own"]) == 1000
    other = size({"inference": job(input_tokens=9000)}, **request)
    assert rows(other.rejections, "system") == ["own"]
    assert rows(other.warnings, "code") == ["MEASUREMENT_UNUSED"]


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"output_tokens_per_second_per_gpu": 8000}, "MEASUREMENT_FAR_FROM_ESTIMATE"),
        ({"precision": "PRECISION_BF16"}, "MEASUREMENT_UNUSED"),
    ],
)
def test_a_doubtful_measurement_gets_a_warning(fields, code):
    assert code in rows(prepared(measurements=measured(**fields)).warnings, "code")


def test_each_system_that_is_offered_owned_or_rented_gets_a_rate_and_a_replica():
    ready = prepared(
        systems=[{"id": "b200"}, {"id": "b300", "orderable": False}],
        existing_fleet=owned(1, system="h100"),
        cloud_offers=cloud(system="gb200"),
        workloads=chat(demand=1e6),
    )
    (workload,), alone = ready.problem.workloads, served()
    assert rows(ready.estimates, "workload", "system") == [
        ("chat", name) for name in ("b200", "h100", "gb200")
    ]
    for name in ("b200", "h100", "gb200"):
        assert workload.throughput_per_gpu[name] == alone[name].throughput_per_gpu
        assert [row for row in workload.replica_sizes if row.system == name] == list(
            alone[name].replica_sizes
        )
        assert alone[name].replica_sizes[-1].relative_throughput == 1
    assert "b300" not in workload.throughput_per_gpu


def test_figures_that_are_given_stay_and_a_given_replica_size_sets_the_rate():
    given = chat(throughput_per_gpu={"h200": 5, "gb200": 0}, gpus_per_replica={"b200": 2})
    ready = prepared(systems=[{"id": name} for name in ("h200", "b200", "gb200")], workloads=given)
    (workload,) = ready.problem.workloads
    assert workload.throughput_per_gpu["h200"] == 5
    assert dict(workload.gpus_per_replica) == {"b200": 2}
    assert set(rows(workload.replica_sizes, "system")) == {"h200"}
    assert workload.throughput_per_gpu["b200"] < served()["b200"].throughput_per_gpu
    assert rows(ready.estimates, "basis") == [USER, ESTIMATED]
    assert rows(ready.rejections, "system", "code") == [("gb200", "RULED_OUT")]


def test_a_resolved_problem_needs_no_catalog_and_resolves_to_itself():
    workloads = [
        chat(job(max_gpus_per_replica=1)),
        {"id": "pool", "demand": 8, "gpu_equivalent": "h100"},
        {"id": "run", "training": {"model": "qwen3-32b", "tokens": 1e9}},
    ]
    once = resolved(problem(workloads=workloads, cloud_offers=cloud(system="h100"), measurements=measured()))
    assert rows(once.models, "id", "layers") == [("llama3.1-70b", 80), ("qwen3-32b", 64)]
    assert prepare(once, None, Catalog()).problem == once


def test_hardware_figures_are_assumptions_only_where_a_rate_rests_on_them():
    def assumed(workload):
        return set(rows(prepared(workloads=workload).assumptions, "field"))

    derived = assumed(chat(throughput_per_gpu={"b200": 1}))
    assert {
        "problem.systems[0].hbm_gb_per_gpu",
        "problem.systems[0].unit_price",
        "problem.models[0]",
    } <= derived
    assert {
        "problem.workloads[0].inference.kv_precision",
        "problem.workloads[0].production_derating",
    } <= derived
    assert "problem.systems[1].hbm_gb_per_gpu" not in derived
    plain = assumed({"id": "plain", "demand": 1, "throughput_per_gpu": {"h200": 1}})
    assert not any("hbm" in field or "derating" in field for field in plain)


def test_a_workload_that_no_offered_system_can_run_is_told_of_one_that_can():
    tables = {"workloads": chat(job("llama3.1-405b", precision=FP4, max_gpus_per_replica=1, **NOBODY_WAITS))}
    (error,) = solver.validate(message(problem(**tables))).errors
    assert (error.code, error.field) == ("DOES_NOT_FIT", "problem.workloads[0].inference")
    assert "Or offer b300, gb300" in error.description


def test_a_model_that_only_a_serverless_offer_can_run_is_no_error():
    tables = {"workloads": chat(job("llama3.1-405b", max_gpus_per_replica=1))}
    prices = {"price_per_million_input_tokens": 1, "price_per_million_output_tokens": 1}
    by_token = prepared(**tables, serverless_offers={"id": "api", "model": "llama3.1-405b"} | prices)
    assert rows(by_token.rejections, "system") == ["h200", "b200"]
    (warning,) = (row for row in by_token.warnings if row.code == "ONLY_SERVERLESS")
    assert re.search(r"max_gpus_per_replica \d.*Only api can serve it", warning.description)


def test_a_serverless_offer_that_a_workload_may_not_use_does_not_hide_why_nothing_runs_it():
    workloads = [chat(job(max_tpot_ms=1)), chat(id="other")]
    offer = {"id": "api", "model": "llama3.1-70b", "workloads": ["other"]}
    prices = {"price_per_million_input_tokens": 1, "price_per_million_output_tokens": 1}
    answer = solver.validate(message(problem(workloads=workloads, serverless_offers=offer | prices)))
    assert rows(answer.errors, "code", "field") == [("TOO_SLOW", "problem.workloads[0].inference")]


def test_too_many_estimates_are_refused_before_any_is_made():
    workloads = [chat(id=f"chat-{index}") for index in range(300)]
    answer = solver.validate(
        message(problem(systems=[{"id": row.id} for row in CATALOG.systems], workloads=workloads))
    )
    assert rows(answer.errors, "code", "field") == [("TOO_LARGE", "problem.workloads")]


def test_every_catalog_model_and_measurement_is_cited_and_can_be_served():
    assert all("2026-12" in row.citation for row in (*CATALOG.models, *CATALOG.measurements))
    assert all(row.benchmark_round for row in CATALOG.measurements)
    for model in CATALOG.models:
        assert set(rows(size({"inference": job(model.id)}).rejections, "system")) <= {"l40s"}


def test_an_overlay_adds_models_and_is_checked():
    assert sized({"inference": job("giant")}, catalog={"models": [GIANT]})["gb300"].basis == ESTIMATED
    faulty = {"models": [{"id": "qwen3-32b", "kv_heads": 99}], "measurements": [measured(model="lama")]}
    with pytest.raises(InvalidInputError) as caught:
        solver.get_catalog(message(faulty, Catalog))
    assert dict(rows(caught.value.errors, "field", "code")) == {
        "catalog.models[0].kv_heads": "CONTRADICTION",
        "catalog.measurements[0].model": "UNKNOWN_ID",
    }


def test_the_manuals_example_has_a_rate_for_each_workload_on_each_system(tmp_path):
    manual = (ROOT / "docs/guide/sizing.md").read_text()
    (tmp_path / "problem.yaml").write_text(re.search(r"```yaml\n(.*?)```", manual, re.DOTALL)[1])
    filled = resolved(read_problem(tmp_path / "problem.yaml"))
    assert [len(row.throughput_per_gpu) for row in filled.workloads] == [4, 4, 4]


def test_the_default_speed_keeps_a_measurement_that_states_no_limit():
    # The estimate alone is three times too high here, and one user gets over 20 tokens a second anyway.
    long = {"input_tokens": 1024, "output_tokens": 32_768}
    batch, usual = (served("gpt-oss-120b", **long, **speed)["h200"] for speed in (NOBODY_WAITS, {}))
    assert rate(usual) == pytest.approx(rate(batch))


def test_your_measurement_at_the_default_speed_wins_over_one_with_no_limit():
    both = [measured(max_tpot_ms=50, output_tokens_per_second_per_gpu=800), measured()]
    assert rate(sized({"inference": job()}, measurements=both)["h200"]) == pytest.approx(800)


@pytest.mark.parametrize("form", ["p.json", "p.yaml", "p.xlsx", "csv"])
def test_a_stored_speed_of_0_is_not_taken_for_the_default(form, tmp_path):
    workloads = [chat(job(**NOBODY_WAITS), id="batch"), chat()]
    write_problem(message(problem(workloads=workloads)), tmp_path / form)
    found = solver.validate(read_problem(tmp_path / form))
    speeds = [row.inference.min_tokens_per_second_per_user for row in found.resolved_problem.workloads]
    assert speeds == [0, 20]
    assert [row.subject for row in found.assumptions if row.field.endswith("_per_user")] == ["chat"]
