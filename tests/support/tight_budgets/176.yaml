horizon: {start: 2027-11, periods: 3}
systems:
- id: air
  gpus_per_unit: 4
  power_kw: 10
  weight_kg: 100
  liquid_heat_fraction: 0
  unit_price: [113261400.0, 101149599.99999999, 149411700.0]
  average_power_fraction: 0.6
  deposit_fraction: 0.3
  order_cost: [5061900.0, 25099000.0, 5279700.0]
  support_cost_per_year: 7080000
  service_life_months: 2
  order_multiple: 1
- id: wet
  gpus_per_unit: 8
  power_kw: 14.3
  weight_kg: 143.0
  liquid_heat_fraction: 0.8
  unit_price: [247235700.0, 244883200.0, 187812800.0]
  average_power_fraction: 0.6
  max_units_per_rack: 3
  support_cost_per_year: 11560000
  service_life_months: 3
sites:
- id: hall-0
  region: a
  electricity_price_per_kwh: [1700.0000000000002]
  it_power_kw: [34.53, 33.85, 28.19]
  air_cooling_kw: [19.22, 15.36, 17.12]
  max_rack_kw: 28.6
  liquid_cooling: true
  liquid_pue: 1.1
existing_fleet:
- {system: air, site: hall-0, units: 1, last_period: 2027-12}
cloud_offers:
- id: cloud
  system: wet
  region: b
  price_per_gpu_hour: [17900.0]
  gpu_multiple: 6
  max_gpus: [9.0, 8.0, 7.0]
workloads:
- id: work-0
  demand: [767.08, 9253.3, 5110.08]
  throughput_per_gpu: {air: 1000, wet: 1120.0}
  target_utilization: 1
- id: work-1
  demand: [7623.22]
  throughput_per_gpu: {air: 1000, wet: 1150.0}
  regions: [a]
  thin_buffer_cost_per_demand_hour: 2.1820902845390093
policy: {target_utilization: 0.9, spare_fraction: 0.05}
finance:
  discount_rate: 0
  terminal_value: TERMINAL_VALUE_NONE
  budgets:
  - {amount: 467076807.77, kind: BUDGET_KIND_CASH}
