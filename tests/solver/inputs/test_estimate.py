"""The terms of the estimate, each against figures that can be worked out on paper."""

import math

import numpy as np
import pytest

from fleetplan.solver.inputs.sizing.fitted import fitted
from fleetplan.solver.inputs.sizing.gpu import Gpu
from fleetplan.solver.inputs.sizing.roofline import ReplicaLayout, Roofline
from fleetplan.solver.inputs.sizing.shape import Shape
from fleetplan.v1 import Basis, Inference, InvalidInputError, Model, System
from tests.support.problems import rows
from tests.support.sizing import CATALOG, FP4, FP8, GIANT, job, rate, served, size, sized

SYSTEMS = {system.id: system for system in CATALOG.systems}
ON, OFF = "SPECULATION_ON", "SPECULATION_OFF"
# Each of its layers caches 2 x 2 x 100 = 400 bytes for a token.
TOY = {
    "id": "toy",
    "total_params_billions": 1,
    "layers": 10,
    "hidden_size": 800,
    "attention_heads": 8,
    "kv_heads": 2,
}


def roofline(layout, fit=None, **fields):
    asked = Inference(**job("giant", precision=FP8, kv_precision=FP8, **fields))
    return Roofline(
        Shape.of(Model(**GIANT)), Gpu.of(SYSTEMS["gb300"]), asked, [layout], fit or fitted().serving
    )


def seconds(found, batch, *, together=False):
    return found.token(np.array([[batch]]), together=together).seconds.item()


@pytest.mark.parametrize(
    ("attention", "request_bytes", "token_bytes"),
    [
        ({}, 10 * 400 * 2500, 4000),
        ({"sliding_window_tokens": 100, "sliding_layers": 6}, 400 * (4 * 2500 + 6 * 100), 1600),
        ({"linear_layers": 8, "linear_state_bytes": 5000}, 2 * 400 * 2500 + 8 * 5000, 800),
        ({"sparse_layers": 10, "sparse_attended_tokens": 64, "indexer_dim": 50}, 10 * 450 * 2500, 4500),
        ({"kv_compression": 4, "sliding_window_tokens": 100, "sliding_layers": 0}, 4000 * (625 + 100), 1000),
    ],
)
def test_each_kind_of_attention_keeps_its_own_cache(attention, request_bytes, token_bytes):
    counted = size({"inference": job("toy")}, models=[TOY | attention]).footprint
    assert (counted.kv_bytes_per_request, counted.kv_bytes_per_token) == (request_bytes, token_bytes)


def test_sparse_attention_serves_a_long_context_faster_although_it_caches_more():
    sparse = {"sparse_layers": 80, "sparse_attended_tokens": 2048, "indexer_dim": 128}
    long = {"input_tokens": 200_000, "output_tokens": 2000}
    full, picked = (served("giant", models=[GIANT | fields], **long)["gb300"] for fields in ({}, sparse))
    assert rate(picked) > 1.3 * rate(full)


def test_a_tied_table_is_taken_out_of_the_parameters_once():
    tied, apart = (
        Shape.of(Model(**TOY, vocab_size=250_000, tied_embeddings=is_tied)) for is_tied in (True, False)
    )
    assert (tied.table, tied.shared, apart.shared) == (0.2e9, 0.8e9, 0.6e9)


def test_no_layer_is_of_two_kinds():
    kinds = {"linear_layers": 6, "linear_state_bytes": 9, "sparse_layers": 6, "sparse_attended_tokens": 9}
    with pytest.raises(
        InvalidInputError, match="10 layers, and 12 are counted in sparse_layers and linear_layers"
    ):
        size({"inference": job("toy")}, models=[TOY | kinds])


@pytest.mark.parametrize(("tensor", "waits"), [(1, 80), (24, 0)])
def test_each_layer_waits_for_an_all_to_all_only_between_groups(tensor, waits):
    layout, fit = ReplicaLayout(24, tensor), fitted().serving
    slower = roofline(layout, fit._replace(dispatch_us=fit.dispatch_us + 10))
    assert seconds(slower, 48) - seconds(roofline(layout), 48) == pytest.approx(waits * 10e-6)


def test_uneven_experts_cost_the_more_the_fewer_each_gpu_has():
    def loss(gpus):
        layout, even = ReplicaLayout(gpus, 1), fitted().serving._replace(imbalance=0)
        return seconds(roofline(layout), 1000 * gpus) / seconds(roofline(layout, even), 1000 * gpus)

    assert 1 < loss(16) < loss(64)


def test_a_small_batch_pays_for_a_prompt_once_and_not_in_every_step():
    found = roofline(ReplicaLayout(16, 16), output_tokens=1000)
    one_prompt = found.step(4.0, 1.0).seconds.item() - found.step(4.0, 0.0).seconds.item()
    # Four requests of 1,000 tokens each bring a new prompt in one step of 250.
    assert seconds(found, 4, together=True) - seconds(found, 4) == pytest.approx(one_prompt / 250, rel=0.01)


def test_three_drafted_tokens_gain_what_their_chances_add_up_to():
    assert roofline(ReplicaLayout(16, 16, drafts=3)).gained.item() == pytest.approx(
        1 + 0.75 + 0.75**2 + 0.75**3
    )


@pytest.mark.parametrize(("model", "usual"), [("deepseek-r1", ON), ("kimi-k2", OFF)])
def test_speculation_is_on_where_the_model_has_draft_layers_and_it_never_loses(model, usual):
    hurried = {"precision": FP4, "min_tokens_per_second_per_user": 60}
    answer = size({"inference": job(model, **hurried)})
    assert ("workload.inference.speculation", usual) in rows(answer.assumptions, "field", "value")
    on, off = (served(model, speculation=choice, **hurried)["b200"] for choice in (ON, OFF))
    assert (on.draft_tokens > 0, off.draft_tokens, rate(on) > 1.5 * rate(off)) == (True, 0, True)
    assert (on if usual == ON else off) in answer.estimates


def test_a_system_that_was_never_fitted_gets_a_cautious_rate_and_the_widest_band():
    copy = System()
    copy.CopyFrom(SYSTEMS["b200"])
    copy.id = "own"
    for workload in ({"inference": job()}, {"training": {"model": "llama3.1-70b", "tokens": 1e9}}):
        found = sized(
            workload,
            catalog={
                "systems": [
                    {field.name: value for field, value in copy.ListFields() if field.name != "sources"}
                ]
            },
        )
        assert rate(found["own"]) < 0.95 * rate(found["b200"])
        assert found["own"].error_ratio == max(
            row.error_ratio for row in found.values() if hasattr(row, "basis")
        )
        assert found["own"].error_band == pytest.approx(found["own"].error_ratio - 1)


def test_a_band_is_wider_for_a_hurried_job_a_new_architecture_and_a_less_known_system():
    def band(model, speed, system="b200"):
        return served(model, models=[GIANT], min_tokens_per_second_per_user=speed)[system].error_ratio

    assert 1 < band("kimi-k2", 0) < band("kimi-k2", 50) < band("giant", 50) < band("giant", 50, "mi355x")


def curve(*points, **fields):
    row = job(system="h200", precision=FP8, gpus_per_replica=2) | fields
    return [
        row | {"max_tpot_ms": 1000 / speed, "output_tokens_per_second_per_gpu": rate}
        for speed, rate in points
    ]


def test_your_curve_is_read_between_its_points_even_if_their_mean_lengths_differ_a_little():
    points = [*curve((20, 900), (60, 10)), *curve((40, 400), input_tokens=2010)]
    found = sized({"inference": job(min_tokens_per_second_per_user=30)}, measurements=points)["h200"]
    assert (rate(found), found.basis) == (pytest.approx(math.sqrt(900 * 400)), Basis.BASIS_USER)


def test_a_measurement_without_speculation_is_carried_to_a_job_with_it():
    hurried = {"inference": job(min_tokens_per_second_per_user=50, speculation=ON)}
    as_it_stands, carried = (
        rate(sized(hurried, measurements=curve((50, 200), **stated))["h200"])
        for stated in ({}, {"speculation": OFF})
    )
    assert (as_it_stands, carried > 300) == (pytest.approx(200), True)


def test_the_rate_of_a_measured_model_passes_through_the_catalogs_points():
    asked = job(
        "llama3.3-70b",
        input_tokens=922,
        output_tokens=922,
        max_gpus_per_replica=8,
        serving="SERVING_TOGETHER",
    )
    (h200,) = (row for row in size({"inference": asked}, with_curves=True).curves if row.system == "h200")
    rates = rows(h200.estimated, "tokens_per_second_per_gpu")
    assert (rates == sorted(rates, reverse=True), len(h200.measured) > 4) == (True, True)
    for point in h200.measured[1:]:  # At the slowest, a later round's result with no limit applies.
        at_point = asked | {"min_tokens_per_second_per_user": point.tokens_per_second_per_user}
        found = sized({"inference": at_point})["h200"]
        assert (rate(found), found.basis) == (
            pytest.approx(point.tokens_per_second_per_gpu),
            Basis.BASIS_MEASURED,
        )


@pytest.mark.parametrize("speed", [0, 10, 20])
def test_a_system_with_young_software_keeps_to_its_own_curve_past_its_end(speed):
    asked = job("llama3.3-70b", input_tokens=1000, output_tokens=1000, precision=FP4)
    found = sized({"inference": asked | {"min_tokens_per_second_per_user": speed}})
    assert ("TensorRT-LLM" in found["b200"].note, "InferenceMAX" in found["mi355x"].note) == (True, True)
