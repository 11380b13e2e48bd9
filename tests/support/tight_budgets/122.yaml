horizon: {start: 2027-Q4, periods: 2}
systems:
- id: air
  gpus_per_unit: 4
  power_kw: 10
  weight_kg: 100
  liquid_heat_fraction: 0
  unit_price: [130791000.0, 93682800.0]
  support_cost_per_year: 11600000
  service_life_months: 6
  order_multiple: 1
- id: wet
  gpus_per_unit: 8
  power_kw: 14.3
  weight_kg: 143.0
  liquid_heat_fraction: 0.8
  unit_price: [232007500.0]
  support_cost_per_year: 18100000
sites:
- id: hall-0
  region: a
  electricity_price_per_kwh: [1500.0, 900.0]
  facility_power_kw: [40.06]
  max_air_kw_per_rack: 15
  liquid_cooling: true
- id: hall-1
  region: b
  electricity_price_per_kwh: [1900.0]
  it_power_kw: [19.35]
  air_pue: 1.3
  liquid_cooling: true
existing_fleet: []
cloud_offers:
- id: cloud
  system: air
  region: b
  price_per_gpu_hour: [11500.0, 22900.0]
  gpu_multiple: 6
  max_gpus: [14.0, 9.0]
workloads:
- id: work-0
  demand: [8609.6]
  throughput_per_gpu: {air: 1000, wet: 1720.0}
  thin_buffer_cost_per_demand_hour: 18.607876061365694
  serving_cost_per_demand_hour: {a: 1.2047369795492469}
policy: {target_utilization: 0.9, spare_fraction: 0.05, contingency: 0.2}
finance:
  discount_rate: 0.3
  terminal_value: TERMINAL_VALUE_NONE
  budgets:
  - {amount: 232007499.98}
