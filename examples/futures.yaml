# Three futures for one hall. The figures are illustrative.
horizon: {start: 2027-Q1, periods: 6}
sites:
  - {id: hall, it_power_kw: 2000, liquid_cooling: true, electricity_price_per_kwh: 0.09}
cloud_offers:
  - {id: cloud, system: b200, price_per_gpu_hour: 8.10, max_gpus: 512}
workloads:
  - id: chat
    demand: [600000, 800000, 1000000, 1200000, 1400000, 1600000]  # tokens per second
    throughput_per_gpu: {h200: 1400, b200: 3900, gb200: 5200, gb300: 5700}
    unserved_cost_per_demand_hour: 0.01
uncertainty:
  commit_periods: 2
  scenarios:
    - {id: slow, probability: 0.3, demand_factor: [1, 0.9, 0.7, 0.6, 0.5, 0.5]}
    - {id: base, probability: 0.5}
    - id: boom
      probability: 0.2
      demand_factor: [1, 1.2, 1.6, 2, 2, 2]
      cloud_price_factor: 1.3
      systems: [{id: gb300, delay_months: 3}]
