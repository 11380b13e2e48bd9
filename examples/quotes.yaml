# Three quotes for GB300, or wait for Rubin? The vendors, their terms and Rubin's figures are illustrative.

horizon: {start: 2027-Q1, periods: 12}

systems:
  - {id: gb300}
  - id: rubin
    gpus_per_unit: 72
    power_kw: 200
    liquid_heat_fraction: 1
    unit_price: 7000000
    support_cost_per_year: 200000
    lead_time_months: 9
    deposit_fraction: 0.3
    available_from: 2028-Q2
    max_deliveries: 2

quotes:
  - id: fast
    system: gb300
    unit_price: 5200000
    lead_time_months: 3
    max_deliveries: 2
    valid_until: 2027-Q4
  - id: volume
    system: gb300
    unit_price: 5000000
    lead_time_months: 6
    deposit_fraction: 0.3
    discounts: [{from_units: 6, fraction: 0.06}]
  - id: cheap
    system: gb300
    unit_price: 4600000
    lead_time_months: 12
    deposit_fraction: 0.5
    min_order_units: 4
    valid_until: 2027-Q2

sites:
  - {id: hall, it_power_kw: 3000, liquid_cooling: true, electricity_price_per_kwh: 0.08, rent_per_kw_month: 150}

cloud_offers:
  - {id: cloud, system: gb300, price_per_gpu_hour: 6.5, gpu_multiple: 8}

workloads:
  - id: inference              # in GB300 GPUs
    demand: [140, 220, 340, 480, 620, 780, 940, 1100, 1260, 1420, 1580, 1740]
    throughput_per_gpu: {gb300: 1, rubin: 2.2}

policy: {target_utilization: 1, spike_buffer: 0}
