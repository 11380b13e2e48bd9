"""The command that fits the estimate, on a few made-up measurements."""

import json
import re

import pytest

from fleetplan.solver.inputs.sizing.fitted import Bands, ServingFit, TrainingFit
from tools.calibrate.__main__ import main

_FILES = {
    "inference_benchmarks.csv": """\
suite,release,scenario,model,gpu,gpu_count,precision,ttft_limit_ms,tpot_limit_ms,mean_input_tokens,\
mean_output_tokens,output_tokens_per_s_per_gpu,best_in_group
made up,1,Offline,llama3.1-70b,B200,1,fp4,,,1000,1000,7000,1
made up,1,Offline,llama3.3-70b,GB200,1,fp4,,,1000,1000,7600,1
made up,1,Offline,llama3.3-70b,GB200,1,fp4,,,1000,1000,6840,0
made up,1,Offline,llama3.3-70b,H200,1,,,,1000,1000,1,1
made up,1,Server,llama3.3-70b,B200,1,fp4,2000,100,1000,1000,6800,1
made up,1,Offline,llama2-70b,B200,1,fp4,,,1000,1000,3500,1
""",
    "inference_latency_curves.csv": """\
model,gpu,precision,mode,gpu_count,tp,isl,osl,concurrency,mean_tpot_ms
Llama-3.1-70B,B200,fp4,agg,1,1,1000,1000,4,10
""",
    "training_benchmarks.csv": """\
release,task,model,gpu,precision,seq_len,tokens_per_s_per_gpu
1,Pre-Training,LLAMA3_70B,H100,FP8,8192,1600
1,Pre-Training,LLAMA3_8B,H100,FP8,8192,14000
""",
}


def test_each_model_is_estimated_by_a_fit_that_never_saw_its_shape(tmp_path, capsys):
    for name, text in _FILES.items():
        (tmp_path / name).write_text(text)
    main([str(tmp_path), "--output", str(tmp_path / "fitted.json")])
    table = {
        name: (int(count), int(error))
        for name, count, error in re.findall(r"(\S+) \| (\d+) \| (\d+)%", capsys.readouterr().out)
    }
    # The two have nearly one shape, and one was "measured" at half the rate. Each is judged by the other.
    assert table["`llama2-70b`"] == (1, pytest.approx(100, abs=20))
    assert table["`llama3.1-70b`"] == (2, pytest.approx(50, abs=10))
    saved = json.loads((tmp_path / "fitted.json").read_text())
    assert min(*ServingFit(**saved["serving"]), *TrainingFit(**saved["training"])) > 0
    assert Bands(**saved["bands"]).measured == 0.1


def test_a_folder_without_the_measurements_is_refused(tmp_path, capsys):
    with pytest.raises(SystemExit):
        main([str(tmp_path)])
    assert "inference_benchmarks.csv" in capsys.readouterr().err
