# A sound problem with the rows that chance would seldom make. Its figures are made up.
horizon: {start: 2027-Q1, periods: 4}
sites:
  - {id: hall, region: east, it_power_kw: 600, liquid_cooling: true, electricity_price_per_kwh: 0.09}
existing_fleet:
  - {system: h200, site: hall, units: 2}
cloud_offers:
  - {id: cloud, system: b200, region: east, price_per_gpu_hour: 8}
models:
  - {id: own, total_params_billions: 30, layers: 48, hidden_size: 6144, attention_heads: 48, kv_heads: 8, head_dim: 128}
measurements:
  - {model: own, system: b200, precision: fp8, input_tokens: 1000, output_tokens: 500, output_tokens_per_second_per_gpu: 5000}
serverless_offers:
  - {id: tokens, model: own, price_per_million_input_tokens: 0.3, price_per_million_output_tokens: 0.9}
workloads:
  - id: chat
    demand: [100000, 150000, 200000, 250000]
    demand_unit: output_tokens_per_second
    inference: {model: own, input_tokens: 1000, output_tokens: 500}
  - id: run
    training: {model: own, tokens: 1e12, deadline: 2027-Q4}
