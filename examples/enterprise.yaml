# An enterprise with $100M of capex to spend over three years. `make demo` plans it.
#
# Figures marked [1] to [4] are public, and were read in December 2026. Hardware prices, power and lead
# times are the catalog's (`fleetplan catalog gb300`). Everything else is illustrative.
#
# [1] US EIA, Electric Power Monthly, table 5.6.A, industrial tariffs of April 2025: Illinois, Ohio, Iowa.
# [2] CBRE 2026 (second-hand): colocation in Chicago at 200 to 230 USD per kW-month.
# [3] dgtlinfra.com (second-hand): a turnkey build at 12,000 to 13,000 USD per kW.
# [4] SemiAnalysis InferenceX contract rates, and the median on-demand rate of the tensorcore-gpu-prices
#     tracker on 2026-11-26.
#
# Workloads are stated as models and traffic, and each system's rate is derived (`fleetplan size`).

horizon: {start: 2027-Q1, periods: 12}

systems:
  - {id: h200, deposit_fraction: 0.2}
  - {id: b200, deposit_fraction: 0.2}
  - {id: gb200, deposit_fraction: 0.3, max_deliveries: 2}
  - {id: gb300, deposit_fraction: 0.3, max_deliveries: 1}

sites:
  - id: chicago-air            # leased
    region: midwest
    it_power_kw: 750
    rack_positions: 30
    air_pue: 1.4
    electricity_price_per_kwh: 0.0981   # [1]
    rent_per_kw_month: 215              # [2]
  - id: ohio-air               # owned, with the H100s in it
    region: midwest
    it_power_kw: 700
    rack_positions: 26
    air_pue: 1.54
    electricity_price_per_kwh: 0.079    # [1]
    fixed_cost_per_month: 45000
  - id: ohio-liquid            # owned
    region: midwest
    it_power_kw: 850
    rack_positions: 8
    liquid_cooling: true
    max_rack_kw: 150
    electricity_price_per_kwh: 0.079    # [1]
    fixed_cost_per_month: 60000
  - id: iowa-new               # a candidate
    region: midwest
    it_power_kw: 1000
    rack_positions: 10
    liquid_cooling: true
    electricity_price_per_kwh: 0.0604   # [1]
    fixed_cost_per_month: 65000
    build: {cost: 12500000, lead_time_months: 15}   # [3]

existing_fleet:
  - {system: h100, site: ohio-air, units: 32, last_period: 2027-Q4}
  - {system: h100, site: ohio-air, units: 32, last_period: 2028-Q4}

cloud_offers:   # [4]
  - {id: h100-on-demand, system: h100, price_per_gpu_hour: 3.92, max_gpus: 512}
  - {id: b200-one-year, system: b200, price_per_gpu_hour: 3.70, term_months: 12, max_gpus: 1024}

serverless_offers:
  - {id: r1-api, model: deepseek-r1, price_per_million_input_tokens: 0.55, price_per_million_output_tokens: 2.19}

workloads:
  # It fits one GPU, so a rack gains little.
  - id: chat
    inference: {model: llama3.3-70b, precision: fp4, input_tokens: 1150, output_tokens: 300, max_tpot_ms: 50}
    demand_unit: requests_per_second
    demand: 2000
    growth_per_year: 0.75
    software_gain_per_year: 0.2

  # At 50 tokens a second for each user, it needs many GPUs on one NVLink domain.
  - id: reasoning
    inference:
      {model: deepseek-r1, precision: fp4, input_tokens: 2000, output_tokens: 800, min_tokens_per_second_per_user: 50}
    demand_unit: requests_per_second
    demand: [150, 200, 280, 380, 500, 640, 800, 960, 1120, 1280, 1440, 1600]
    software_gain_per_year: 0.2

  - id: research
    gpu_equivalent: h100
    demand: [400, 400, 450, 450, 500, 500, 550, 550, 600, 600, 650, 650]
    target_utilization: 1
    spike_buffer: 0

  - id: pretraining
    training: {model: llama3.1-70b, tokens: 2e12, earliest_start: 2027-Q3, deadline: 2028-Q1}

policy: {target_utilization: 0.70, spike_buffer: 0.25, spare_fraction: 0.02, contingency: 0.35}

finance:
  discount_rate: 0.10
  budgets:
    - {amount: 100000000}
    - {amount: 50000000, last_period: 2027-Q4}
