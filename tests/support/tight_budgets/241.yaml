horizon: {start: 2027-11, periods: 2}
systems:
- id: air
  gpus_per_unit: 4
  power_kw: 10
  weight_kg: 100
  liquid_heat_fraction: 0
  unit_price: [10893940.0]
  max_units_per_rack: 2
- id: wet
  gpus_per_unit: 8
  power_kw: 14.3
  weight_kg: 143.0
  liquid_heat_fraction: 0.8
  unit_price: [29843030.0, 16729590.0]
  max_units_per_rack: 2
  deposit_fraction: 0.3
  support_cost_per_year: 443000
  lead_time_months: 0
sites:
- id: hall-0
  region: a
  electricity_price_per_kwh: [120.0]
  facility_power_kw: [45.29]
  air_pue: 1.3
  air_cooling_kw: [21.09, 20.82]
  allowed_systems: [air]
  rent_per_kw_month: [55990.0]
  liquid_cooling: true
  liquid_pue: 1.1
  liquid_cooling_kw: [10.73]
- id: hall-1
  region: b
  electricity_price_per_kwh: [160.0, 110.0]
  facility_power_kw: [31.3, 33.81]
  rack_positions: [1.0, 2.0]
  allowed_systems: [air]
existing_fleet: []
cloud_offers:
- id: cloud
  system: wet
  region: b
  price_per_gpu_hour: [1710.0]
  gpu_multiple: 6
  max_gpus: [6.0]
workloads:
- id: work-0
  demand: [2.94, 0.04]
  throughput_per_gpu: {air: 1, wet: 1.85}
  regions: [a]
policy: {spike_buffer: 0.1, spare_fraction: 0.05, contingency: 0.2}
finance:
  obsolescence_per_year: 0.4
  terminal_value: TERMINAL_VALUE_NONE
  budgets:
  - {amount: 21787879.98}
