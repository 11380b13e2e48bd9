"""The command that fits the estimate, on a few made-up measurements."""

import json
import re

import pytest

from fleetplan.solver.inputs.sizing.fitted import ServingFit, TrainingFit
from fleetplan.v1 import Inference
from tools.calibrate.__main__ import main
from tools.calibrate.accuracy import Trial, extra_costs
from tools.calibrate.cells import BestRate, Source, read_cells

_FILES = {
    "inference_benchmarks.csv": """\
suite,release,scenario,model,gpu,gpu_count,precision,ttft_limit_ms,tpot_limit_ms,mean_input_tokens,\
mean_output_tokens,output_tokens_per_s_per_gpu,best_in_group
made up,1,Offline,llama3.3-70b,GB200,1,fp4,,,1000,1000,7700,1
made up,1,Offline,llama3.3-70b,GB200,1,fp4,,,1000,1000,7000,0
made up,1,Offline,llama3.3-70b,H200,1,,,,1000,1000,1,1
""",
    "serving_measurements.csv": """\
date,model,system,precision,input_tokens,output_tokens,gpus,disaggregated,speculative,\
tokens_per_second_per_user,tpot_limit_ms,output_tokens_per_s_per_gpu
2026-01-05,llama3.3-70b,b200,fp4,922,922,1,0,0,40,,4800
2026-01-05,llama3.3-70b,b200,fp4,922,922,1,0,0,45,,100
2026-01-05,llama3.3-70b,b200,fp4,922,922,1,0,0,60,,3000
2026-02-05,llama3.3-70b,b300,fp4,922,922,1,0,1,70,,1200
2026-01-05,qwen3-32b,b200,fp8,922,922,1,0,0,45,,1500
2026-01-05,qwen3-32b,b200,fp8,922,922,1,0,0,55,,1200
""",
    "inference_latency_curves.csv": "model,gpu,precision\n",
    "training_benchmarks.csv": """\
release,task,model,gpu,precision,seq_len,tokens_per_s_per_gpu
1,Pre-Training,LLAMA3_70B,H100,FP8,8192,1600
1,Pre-Training,LLAMA3_8B,H100,FP8,8192,14000
""",
}


@pytest.fixture
def folder(tmp_path):
    for name, text in _FILES.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def test_a_frontier_skips_beaten_runs_inherits_a_lesser_systems_and_allows_what_was_tried(folder):
    frontiers = [cell for cell in read_cells(folder) if cell.source == Source.FRONTIER]
    b200, b300 = (cell for cell in frontiers if cell.job.model == "llama3.3-70b")
    assert b200.rate == b300.rate == pytest.approx((4800 * 3000) ** 0.5)
    assert b200.job.min_tokens_per_second_per_user == 50 * 0.8
    assert b200.job.speculation != b300.job.speculation


@pytest.mark.thorough
def test_each_model_is_estimated_by_a_fit_that_never_saw_it(folder, capsys):
    main([str(folder), "--output", str(folder / "fitted.json")])
    errors = dict(re.findall(r"`(\S+)` \| \d+ \| (\d+)%", capsys.readouterr().out))
    # The smaller model was "measured" at a third of the larger one's rate, which no fit to the other expects.
    assert int(errors["qwen3-32b"]) > 150
    saved = json.loads((folder / "fitted.json").read_text())
    assert min(*ServingFit(**saved["serving"]), *TrainingFit(**saved["training"])) > 0
    assert (saved["software_date"], saved["bands"]["measured"]) == ("2026-01", 1.1)
    assert saved["serving_factors"]["64 layers, 5120 wide, 64 heads"]["memory"] < 1


def test_a_wrong_pick_costs_what_the_measurements_say():
    def trial(system, rate, ratio):
        return Trial(BestRate(Source.FRONTIER, system, Inference(), rate, "", ("case",)), ratio, ratio, False)

    # An H200 costs about 6% more to own than an H100.
    assert extra_costs([trial("h100", 100, 1), trial("h200", 200, 1)]) == [0]
    assert extra_costs([trial("h100", 100, 3), trial("h200", 200, 1)]) == [
        pytest.approx(2 / 1.06 - 1, abs=0.02)
    ]


def test_a_folder_without_the_measurements_is_refused(tmp_path, capsys):
    with pytest.raises(SystemExit):
        main([str(tmp_path)])
    assert "serving_measurements.csv" in capsys.readouterr().err
