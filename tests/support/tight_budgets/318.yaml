horizon: {start: 2027-11, periods: 2}
systems:
- id: air
  gpus_per_unit: 4
  power_kw: 10
  weight_kg: 100
  liquid_heat_fraction: 0
  unit_price: [1005540.0]
  average_power_fraction: 0.6
  max_units_per_rack: 2
  support_cost_per_year: 18900
  service_life_months: 3
- id: wet
  gpus_per_unit: 8
  power_kw: 14.3
  weight_kg: 143.0
  liquid_heat_fraction: 0.8
  unit_price: [2133879.0, 3016238.0]
  average_power_fraction: 0.6
  max_units_per_rack: 2
  lead_time_months: 0
  max_deliveries: [1.0]
sites:
- id: hall-0
  region: b
  electricity_price_per_kwh: [3.0, 17.0]
  it_power_kw: [31.29, 35.66]
  air_cooling_kw: [10.1]
  max_rack_kw: 12
  max_air_kw_per_rack: 15
  rack_positions: [2.0, 2.0]
  liquid_cooling: true
  liquid_cooling_kw: [23.3, 11.3]
- id: hall-1
  region: b
  electricity_price_per_kwh: [8.0, 12.0]
  it_power_kw: [23.31]
  allowed_systems: [air]
  liquid_cooling: true
  liquid_pue: 1.1
  liquid_cooling_kw: [23.88, 21.24]
existing_fleet: []
cloud_offers: []
workloads:
- id: work-0
  demand: [1.83]
  throughput_per_gpu: {air: 1, wet: 1.49}
  thin_buffer_cost_per_demand_hour: 412.9919749507615
  serving_cost_per_demand_hour: {b: 38.09455098641876}
- id: work-1
  demand: [3559.66]
  throughput_per_gpu: {air: 1000, wet: 1090.0}
  target_utilization: 1
  spike_buffer: 0
  thin_buffer_cost_per_demand_hour: 0.16006960380753313
policy: {target_utilization: 0.9, spike_buffer: 0.1, spare_fraction: 0.05, contingency: 0.2}
finance:
  terminal_value: TERMINAL_VALUE_NONE
  budgets:
  - {amount: 2011079.0}
