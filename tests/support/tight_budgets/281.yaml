horizon: {start: 2027-11, periods: 2}
systems:
- id: air
  gpus_per_unit: 4
  power_kw: 10
  weight_kg: 100
  liquid_heat_fraction: 0
  unit_price: [138034800.0]
  average_power_fraction: 0.6
- id: wet
  gpus_per_unit: 8
  power_kw: 14.3
  weight_kg: 143.0
  liquid_heat_fraction: 0.8
  unit_price: [245283900.0, 250927500.0]
  max_units_per_rack: 3
  support_cost_per_year: 6990000
  lead_time_months: 0
sites:
- id: hall-0
  region: b
  electricity_price_per_kwh: [900.0]
  facility_power_kw: [46.6]
  air_pue: 1.3
  allowed_systems: [air]
  rent_per_kw_month: [124900.0, 761000.0]
  fixed_cost_per_month: [4720100.0]
  liquid_cooling: true
- id: hall-1
  region: b
  electricity_price_per_kwh: [800.0]
  it_power_kw: [28.33]
  facility_power_kw: [34.5, 32.16]
  max_rack_weight_kg: 250
  liquid_cooling: true
  liquid_pue: 1.1
  build: {cost: 51700000}
existing_fleet:
- {system: air, site: hall-0, units: 1, last_period: 2027-11}
cloud_offers:
- id: cloud
  system: wet
  region: b
  price_per_gpu_hour: [15000.0]
  gpu_multiple: 6
  max_gpus: [11.0, 8.0]
workloads:
- id: work-0
  demand: [6.15, 11.26]
  throughput_per_gpu: {air: 1}
policy: {spare_fraction: 0.05, contingency: 0.2}
finance:
  discount_rate: 0
  terminal_value: TERMINAL_VALUE_NONE
  budgets:
  - {amount: 741873999.98}
