"""What fits where, how fast it runs, and what is said when nothing can run it."""

import random
import re
from itertools import pairwise

import pytest

from fleetplan.solver.inputs.sizing import owning_cost_per_gpu_hour
from fleetplan.solver.inputs.sizing.gpu import Gpu
from fleetplan.v1 import Basis, Bound, InvalidInputError, Precision, System
from tests.support.problems import rows
from tests.support.sizing import BF16, CATALOG, FP4, FP8, GIANT, NOBODY_WAITS, job, rate, served, size, sized

SYSTEMS = {system.id: system for system in CATALOG.systems}


def refusal(workload, **request):
    with pytest.raises(InvalidInputError) as caught:
        size(workload, **request)
    (error,) = caught.value.errors
    return error


def test_a_70b_model_at_fp8_fits_one_h200_and_leaves_an_h100_little_room():
    found = served(max_gpus_per_replica=1, min_kv_cache_gb=10)
    assert (found["h200"].gpus_per_replica, found["h200"].min_gpus_per_replica) == (1, 1)
    assert found["h100"].code == "DOES_NOT_FIT"
    assert "max_gpus_per_replica 2" in found["h100"].description


def test_gpu_memory_counts_in_binary_units():
    """671 GB of weights run on four GPUs of 180 GB, which hold 773 decimal GB."""
    assert served("deepseek-r1", max_gpus_per_replica=4)["b200"].gpus_per_replica == 4


def test_a_replica_of_a_given_size_still_tells_the_fewest_gpus_that_hold_the_model():
    found = sized({"inference": job(), "gpus_per_replica": {"b200": 16}})["b200"]
    assert (found.gpus_per_replica, found.min_gpus_per_replica, found.nvlink_domains) == (16, 1, 2)
    assert "fits no single" not in found.note


def test_separate_pools_that_mostly_read_prompts_are_bound_by_that():
    long = {"input_tokens": 40_000, "serving": "SERVING_DISAGGREGATED"}
    assert served(**long)["gb200"].bound == Bound.BOUND_COMPUTE
    assert served(**long, max_ttft_ms=1200)["gb200"].bound == Bound.BOUND_LATENCY


def test_a_2t_model_at_fp4_with_4_tb_of_kv_cache_fits_one_gb300_rack_and_no_server():
    found = served("giant", models=[GIANT], precision=FP4, min_kv_cache_gb=4000, **NOBODY_WAITS)
    assert (found["gb300"].nvlink_domains, found["gb300"].min_gpus_per_replica) == (1, 24)
    for server in ("h100", "h200", "b200", "b300"):
        assert found[server].min_gpus_per_replica > 8
        assert "fits no single one" in found[server].note


def test_a_rack_gains_little_on_a_70b_model_and_much_on_a_hurried_trillion():
    small, large = served(precision=FP4, max_tpot_ms=20), served("kimi-k2", precision=FP4, max_tpot_ms=30)
    assert 1 < rate(small["gb200"]) / rate(small["b200"]) < 1.3
    assert rate(large["gb200"]) / rate(large["b200"]) > 2
    assert (large["gb200"].bound, large["gb200"].tpot_ms < 30) == (Bound.BOUND_LATENCY, True)


def test_hopper_runs_an_fp4_workload_in_fp8_and_says_so():
    narrow, wide = served(precision=FP4), served(precision=FP8)
    assert (rate(narrow["h200"]), narrow["h200"].precision) == (rate(wide["h200"]), Precision.PRECISION_FP8)
    assert "no FP4" in narrow["h200"].note
    assert rate(narrow["b200"]) > 1.3 * rate(wide["b200"])


def test_experts_that_were_released_in_four_bits_stay_so():
    assert served("gpt-oss-120b")["h100"].min_gpus_per_replica == 1
    widened = {"id": "gpt-oss-120b", "expert_precision": FP8}
    assert served("gpt-oss-120b", models=[widened])["h100"].min_gpus_per_replica == 2


def test_spanning_domains_costs_throughput():
    workload = {"inference": job("giant", precision=FP4), "gpus_per_replica": {"gb200": 24}}
    cut = {"systems": [{"id": "gb200", "nvlink_domain_gpus": 8}]}
    whole, spanning = (sized(workload, models=[GIANT], catalog=catalog)["gb200"] for catalog in ({}, cut))
    assert (whole.nvlink_domains, spanning.nvlink_domains) == (1, 3)
    assert rate(spanning) < 0.9 * rate(whole)


def test_offloading_makes_room_for_kv_cache_at_a_cost_that_is_stated():
    tight = {"max_gpus_per_replica": 1, "min_kv_cache_gb": 150} | NOBODY_WAITS
    assert "kv_offload cpu" in served(**tight)["h200"].description
    cpu, nvme = (served(**tight, kv_offload=f"KV_OFFLOAD_{tier}")["h200"] for tier in ("CPU", "NVME"))
    assert rate(nvme) < rate(cpu) < rate(served(max_gpus_per_replica=1, **NOBODY_WAITS)["h200"])
    assert re.search(r"NVMe at 6 GB/s per GPU, which takes \d+% of the time", nvme.note)


def test_what_bounds_the_rate_follows_the_job():
    def bound(**fields):
        return Bound.Name(served(max_gpus_per_replica=1, **NOBODY_WAITS | fields)["b200"].bound)

    assert bound(input_tokens=8000, output_tokens=50) == "BOUND_COMPUTE"
    assert bound(input_tokens=100, output_tokens=30_000) == "BOUND_MEMORY"
    assert bound(min_tokens_per_second_per_user=35) == "BOUND_LATENCY"


@pytest.mark.parametrize(
    "smaller",
    [{"kv_heads": 1}, {"mla_latent_dim": 256}, {"sliding_window_tokens": 512, "sliding_layers": 40}],
)
def test_attention_with_a_smaller_cache_serves_long_answers_faster(smaller):
    long = {"output_tokens": 20_000, "max_gpus_per_replica": 1}
    changed = served(models=[{"id": "llama3.1-70b"} | smaller], **long)
    assert rate(changed["b200"]) > 1.3 * rate(served(**long)["b200"])


def test_separate_pools_take_two_copies_of_the_model():
    found = served(serving="SERVING_DISAGGREGATED", max_gpus_per_replica=2)
    assert (found["h200"].disaggregated, found["h200"].gpus_per_replica) == (True, 2)
    wide = served(serving="SERVING_DISAGGREGATED", max_gpus_per_replica=2, precision=BF16)
    assert "serving together" in wide["h200"].description


@pytest.mark.parametrize("seed", range(6))
def test_limits_are_kept_and_an_easier_job_is_never_much_slower(seed):
    draw = random.Random(seed)
    # A changed model has no measurements, so this tests the roofline alone.
    model = {"id": draw.choice(CATALOG.models).id, "max_context_tokens": 10**6}
    hard = {
        "input_tokens": draw.choice([100, 3000, 30_000]),
        "output_tokens": draw.choice([30, 700, 9000]),
        "precision": draw.choice([FP4, FP8, BF16]),
        "max_tpot_ms": draw.choice([20, 50]),
        "max_ttft_ms": draw.choice([4000, 20_000]),
        "max_gpus_per_replica": draw.choice([8, 72]),
    }
    before = size({"inference": job(model["id"], **hard)}, models=[model]).estimates
    for row in before:
        assert row.tpot_ms <= hard["max_tpot_ms"]
        assert row.ttft_ms <= hard["max_ttft_ms"]
        assert row.min_gpus_per_replica <= row.gpus_per_replica <= hard["max_gpus_per_replica"]
    for easier in ({"max_tpot_ms": None}, {"max_gpus_per_replica": None}, {"cached_prompt_fraction": 0.6}):
        after = served(model["id"], models=[model], **hard | easier)
        for row in before:
            # A smaller replica may be chosen at a small loss, and one domain at a larger one.
            assert rate(after[row.system]) >= rate(row) * (0.95 if row.nvlink_domains == 1 else 0.75)


def test_a_model_that_runs_best_on_a_whole_rack_has_sizes_that_leave_room_for_spares():
    limits = {"precision": FP4, "min_tokens_per_second_per_user": 35}
    estimate = served("kimi-k2", input_tokens=5000, output_tokens=700, **limits)["gb300"]
    shares = {row.gpus: row.relative_throughput for row in estimate.replica_sizes}
    assert estimate.gpus_per_replica == 72
    assert 1.1 * shares[24] < max(share for gpus, share in shares.items() if gpus < 72)


def test_a_size_is_listed_if_it_does_more_than_smaller_ones_would_in_its_gpus():
    limits = {"precision": FP4, "min_tokens_per_second_per_user": 35, "output_tokens": 700}
    estimates = [served("kimi-k2", input_tokens=tokens, **limits)["gb300"] for tokens in (3000, 6000, 9000)]
    menus = [[(row.gpus, row.relative_throughput) for row in each.replica_sizes] for each in estimates]
    for menu in menus:
        for index, (gpus, share) in enumerate(menu):
            left, work = gpus, 0
            for smaller, its_share in reversed(menu[:index]):
                replicas, left = divmod(left, smaller)
                work += replicas * smaller * its_share
            assert gpus * share > work
    assert any(share < before for menu in menus for (_, before), (_, share) in pairwise(menu))


@pytest.mark.parametrize("domain", [1, 8, 36, 72, 7])
def test_each_replica_size_divides_the_next(domain):
    sizes = Gpu.of(System(nvlink_domain_gpus=domain)).replica_sizes()
    assert {1, domain, 2 * domain} <= set(sizes)
    assert not any(larger % smaller for smaller, larger in pairwise(sizes))


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"max_tpot_ms": 1, "max_ttft_ms": 2}, "TOO_SLOW"),
        ({"min_tokens_per_second_per_user": 900}, "TOO_SLOW"),
        ({"max_gpus_per_replica": 2}, "DOES_NOT_FIT"),
    ],
)
def test_when_nothing_can_run_it_the_nearest_thing_that_is_named_works(fields, code):
    error = refusal({"inference": job("kimi-k2", **fields)})
    assert (error.code, error.field) == (code, "workload.inference")
    system = re.search(r"The nearest is (\S+)\.", error.description)[1]
    remedy = {
        name: int(float(value)) if "gpus" in name else float(value)
        for name, value in re.findall(r"(m\w+_\w+) ([\d.]*\d)", error.description)
    }
    assert remedy.keys() == fields.keys()
    assert system != "vera-rubin"
    assert rate(served("kimi-k2", **remedy)[system]) > 0


def test_a_model_that_fits_nowhere_is_told_the_largest_that_does():
    huge = GIANT | {"total_params_billions": 900_000, "active_params_billions": 15_000}
    error = refusal({"inference": job("giant")}, models=[huge])
    assert re.search(r"do not fit 16 NVLink domains.*under [\d,]+ billion parameters", error.description)
    error = refusal({"inference": job(input_tokens=5e7, kv_precision=BF16)})
    assert "split over only 8 GPUs" in error.description


@pytest.mark.parametrize(
    ("workload", "model", "field", "words"),
    [
        ({"inference": job("deepsek-r1")}, {}, "workload.inference.model", "Did you mean 'deepseek-r1'?"),
        ({}, {}, "workload.inference", "Give inference"),
        ({"inference": job(), "gpu_equivalent": "h100"}, {}, "workload", "just one"),
        ({"inference": job(max_tpot_ms=9, min_tokens_per_second_per_user=9)}, {}, "_per_user", "one of"),
        ({"training": {"tokens": 1e9}}, {}, "training.model", "needs its model"),
        ({"training": {}}, {}, "training.tokens", "or its gpu_hours"),
        ({"gpu_equivalent": "h100", "production_derating": 0.2}, {}, "production_derating", "Remove"),
        ({"inference": job()}, {"layers": None}, "models[0].layers", "Add it"),
        ({"inference": job()}, {"experts_per_token": 600}, "models[0].experts_per_token", "512 or less"),
        ({"inference": job()}, {"active_params_billions": 5}, "active_params_billions", "at least 31.25"),
        ({"inference": job()}, {"experts": None, "experts_per_token": None}, "params_billions", "dense"),
    ],
)
def test_bad_input_names_its_place_and_remedy(workload, model, field, words):
    error = refusal(workload, models=[GIANT | model])
    assert error.field.endswith(field)
    assert words in error.description


def test_hardware_without_figures_is_rejected_by_their_names():
    own = {"systems": [{"id": "own", "hbm_gb_per_gpu": 80, "bf16_pflops_per_gpu": 0.3}]}
    rejection = sized({"inference": job(precision=BF16)}, catalog=own)["own"]
    assert rejection.code == "MISSING_FIGURES"
    assert re.findall(r"\w+_\w+", rejection.description)[:2] == ["hbm_tb_per_second", "nvlink_domain_gpus"]
    assert "fp4" not in rejection.description


def test_a_request_longer_than_the_models_context_gets_a_warning():
    assert rows(size({"inference": job("llama2-70b", input_tokens=4000)}).warnings, "code") == [
        "CONTEXT_TOO_LONG"
    ]


def test_energy_and_cost_follow_from_the_production_rate():
    answer = size({"inference": job(), "demand_unit": "DEMAND_UNIT_REQUESTS_PER_SECOND"})
    h200 = answer.estimates[1]
    assert h200.tokens_per_second_per_gpu == pytest.approx(0.7 * rate(h200))
    assert h200.throughput_per_gpu == pytest.approx(h200.tokens_per_second_per_gpu / 500)
    assert h200.tokens_per_kwh == pytest.approx(
        h200.tokens_per_second_per_gpu * 3600 / (10.2 * 0.78 * 1.45 / 8)
    )
    hourly = owning_cost_per_gpu_hour(
        SYSTEMS["h200"], electricity_price_per_kwh=0.08, pue=1.45, discount_rate=0.1
    )
    assert h200.cost_per_million_tokens == pytest.approx(hourly / h200.tokens_per_second_per_gpu / 3600 * 1e6)
    assumed = dict(rows(answer.assumptions, "field", "value"))
    assert (assumed["workload.production_derating"], assumed["electricity_price_per_kwh"]) == ("0.3", "0.08")


def test_an_hour_costs_its_share_of_price_support_and_energy():
    system = System(
        gpus_per_unit=2,
        unit_price=[17_520],
        service_life_months=12,
        support_cost_per_year=8760,
        power_kw=4,
        average_power_fraction=0.5,
    )
    costs = [
        owning_cost_per_gpu_hour(system, electricity_price_per_kwh=0.1, pue=2, discount_rate=r)
        for r in (0, 0.1)
    ]
    assert costs == pytest.approx([1 + 0.5 + 0.2, 1.044 + 0.5 + 0.2], abs=0.001)


def test_a_run_takes_the_fewest_gpus_that_hold_it_and_lora_takes_fewer_and_is_faster():
    run = {"model": "llama3.1-70b", "tokens": 1e9}
    full, lora = (
        sized({"training": run | {"method": f"TRAINING_METHOD_{name}"}}) for name in ("FULL", "LORA")
    )
    assert (full["h100"].gpus_per_replica, full["gb300"].gpus_per_replica) == (16, 8)
    assert lora["h100"].gpus_per_replica == 2
    assert 0.3 < rate(full["h100"]) * 6 * 70e9 / 1.979e15 < 0.45
    assert 1.3 < rate(lora["h100"]) / rate(full["h100"]) < 1.5
    assert full["h100"].throughput_per_gpu == pytest.approx(0.9 * rate(full["h100"]))
    run["sequence_tokens"] = 65_536
    assert sized({"training": run | {"max_gpus": 30}})["h100"].gpus_per_replica == 24
    assert "Raise max_gpus to 24" in sized({"training": run | {"max_gpus": 16}})["h100"].description


def test_equivalents_go_by_training_rates_not_peaks_and_come_in_fractions():
    found = sized({"gpu_equivalent": "h100"})
    worth = [found[name].throughput_per_gpu for name in ("h100", "h200", "b200", "gb200", "gb300")]
    assert worth == sorted(worth)
    assert (worth[0], 2.8 < worth[-1] < 3.6) == (1, True)
    assert {(row.gpus_per_replica, row.HasField("tokens_per_kwh")) for row in found.values()} == {(0, False)}
    assert sized({"training": {"gpu_hours": 5}}) == found
    assert found["b200"].basis == Basis.BASIS_ESTIMATED


@pytest.mark.parametrize("limits", [{}, {"max_ttft_ms": 60_000}])
def test_with_no_limit_on_each_token_a_user_gets_20_a_second_and_is_told_so(limits):
    answer = size({"inference": job("kimi-k2", precision=FP4, **limits)})
    stated = size({"inference": job("kimi-k2", precision=FP4, max_tpot_ms=50, **limits)})
    assert answer.estimates == stated.estimates
    assert max(rows(answer.estimates, "tpot_ms")) <= 50
    assumed = ("workload.inference.min_tokens_per_second_per_user", "20")
    assert assumed in rows(answer.assumptions, "field", "value")
    assert assumed not in rows(stated.assumptions, "field", "value")


def test_a_speed_of_0_says_that_nobody_waits():
    batch, usual = (served("kimi-k2", precision=FP4, **speed)["b200"] for speed in (NOBODY_WAITS, {}))
    assert batch.tpot_ms > 100
    assert rate(batch) > rate(usual)


def test_a_job_too_slow_for_the_default_speed_is_told_how_to_lift_it():
    slow = job(
        "llama3.1-405b", precision=FP4, max_gpus_per_replica=1, min_kv_cache_gb=900, input_tokens=120_000
    )
    slow |= {"kv_offload": "KV_OFFLOAD_NVME"}
    catalog = {"systems": [{"id": name, "hbm_tb_per_second": 2} for name in SYSTEMS]}
    error = refusal({"inference": slow}, catalog=catalog)
    assert error.code == "TOO_SLOW"
    assert "is 20 by default. Give 0 if nobody waits." in error.description
    assert size({"inference": slow | NOBODY_WAITS}, catalog=catalog).estimates
