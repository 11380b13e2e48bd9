# An enterprise with $100M of capex to spend over three years. `make demo` plans it.
#
# Figures marked [1] to [6] are public, and were read in December 2026. Hardware prices, power and lead
# times are the catalog's (`fleetplan catalog gb300`). Everything else is illustrative.
#
# [1] US EIA, Electric Power Monthly, table 5.6.A, industrial tariffs of April 2025: Illinois, Ohio, Iowa.
# [2] CBRE 2026 (second-hand): colocation in Chicago at 200 to 230 USD per kW-month.
# [3] dgtlinfra.com (second-hand): a turnkey build at 12,000 to 13,000 USD per kW.
# [4] SemiAnalysis InferenceX contract rates, and the median on-demand rates of the tensorcore-gpu-prices
#     tracker on 2026-11-26.
# [5] MLPerf Inference results (MLCommons), divided by GPU count, so not official MLPerf figures. Each is
#     halved, as an illustrative step from benchmark to production.
# [6] NVIDIA Megatron-Bridge 26.04.01, Llama 3 70B pre-training in FP8, as a multiple of an H100's rate.

horizon: {start: 2027-Q1, periods: 12}

systems:
  - {id: h200, deposit_fraction: 0.2}
  - {id: b200, deposit_fraction: 0.2, order_multiple: 2}
  - {id: gb200, deposit_fraction: 0.3, max_deliveries: 3}
  - {id: gb300, deposit_fraction: 0.3, max_deliveries: 2}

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
  - {id: b200-one-year, system: b200, price_per_gpu_hour: 3.70, term_months: 12, gpu_multiple: 64, max_gpus: 256}
  - {id: gb200-on-demand, system: gb200, price_per_gpu_hour: 10.50, gpu_multiple: 8, max_gpus: 288}

workloads:
  # Llama 2 70B, Server scenario [5]. It fits one server, so a rack gains nothing. Hopper is from round
  # v5.1 and Blackwell from v6.0; the B200 gained 2% between them. Output tokens per second.
  - id: chat
    demand: [700000, 800000, 920000, 1060000, 1220000, 1400000, 1600000, 1800000, 2000000, 2200000, 2400000, 2600000]
    throughput_per_gpu: {h100: 1910, h200: 2137, b200: 6477, gb200: 5626, gb300: 6030}

  # DeepSeek-R1, Interactive scenario of v6.0 [5]. Its latency limit needs a whole NVLink rack: an 8-GPU
  # server manages under a fifth of the rate. The B200 has no result, and is given the B300's.
  - id: reasoning
    demand: [60000, 90000, 130000, 180000, 240000, 310000, 390000, 470000, 560000, 650000, 740000, 830000]
    throughput_per_gpu: {b200: 308, gb200: 1669, gb300: 1740}

  # H100-equivalents, run flat out [6]. H200 and B200 have no result there, and are scaled from the H100
  # and the GB200 by their peak FLOPS.
  - id: training
    demand: [400, 400, 500, 500, 600, 600, 700, 700, 800, 800, 900, 900]
    throughput_per_gpu: {h100: 1, h200: 1, b200: 2.28, gb200: 2.54, gb300: 3.15}
    target_utilization: 1
    spike_buffer: 0

policy: {target_utilization: 0.70, spike_buffer: 0.25, spare_fraction: 0.02, contingency: 0.35}

finance:
  discount_rate: 0.10
  budgets:
    - {amount: 100000000}
    - {amount: 50000000, last_period: 2027-Q4}
