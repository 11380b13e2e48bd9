# A small problem with a row in each table of deals, works and power, for the mutator to start from.
horizon: {start: 2027-Q1, periods: 6}
finance:
  tax_rate: 0.21
  exchange_rates: {EUR: 1.1}
  budgets:
    - {kind: signed, amount: 90e6, last_period: 2027-Q4}
    - {kind: opex, amount: 60e6}
systems:
  - {id: gb300, software_cost_per_gpu_year: 1000, exclude_network_storage: true}
quotes:
  - id: direct
    system: gb300
    vendor: north
    unit_price: 3.3e6
    currency_code: EUR
    lead_time_months: 3
    deposit_fraction: 0.2
    payments: [{fraction: 0.1, after: delivery, months: 6}]
    discounts: [{from_units: 3, fraction: 0.05}]
    labels: {cost_centre: ml-infra}
  - {id: lease, system: gb300, vendor: south, lease_price_per_month: 95000, lease_term_months: 12, lead_time_months: 0}
vendors:
  - {id: north, max_share: 0.8}
signed_orders:
  - id: po-17
    system: h200
    site: ohio
    units: 8
    unit_price: 420000
    delivery_period: 2027-Q2
    paid: 100000
    due: [{period: 2027-Q1, amount: 100000}]
    max_deferral_months: 6
    deferral_fee_per_month: 2000
    cancellation_fee: 50000
    labels: {po: "0017"}
campuses:
  - {id: park, grid_kw: 1000}
power_options:
  - {id: gas, campus: park, power_kw: 1000, cost: 900000, electricity_price_per_kwh: 0.07, carbon_kg_per_kwh: 0.45}
carbon: {price_per_tonne: 40}
sites:
  - {id: ohio, campus: park, it_power_kw: 600, electricity_price_per_kwh: 0.09, carbon_kg_per_kwh: 0.4}
  - id: ohio-liquid
    campus: park
    it_power_kw: 1500
    liquid_cooling: true
    power_headroom_fraction: 0.05
    electricity_price_per_kwh: 0.09
    carbon_kg_per_kwh: 0.4
    freight_per_unit: {gb300: 9000}
    build: {replaces: ohio, cost: 2e6, lead_time_months: 3, payments: [{fraction: 0.5, after: delivery}]}
    labels: {cost_centre: estates}
  - id: colo
    it_power_kw: 200
    electricity_price_per_kwh: 0.12
    rent_per_kw_month: 190
    carbon_kg_per_kwh: 0.3
    contract: {term_months: 36, start_period: 2026-Q1, min_billed_kw: 200, exit_fee: 80000}
existing_fleet:
  - {system: h100, site: ohio, units: 20}
  - {id: old, system: h100, site: colo, units: 6, may_retire: true, resale_value: 90000, removal_cost: 500}
equipment:
  - {id: fabric, gpus_per_pod: 576, cost: 1.5e6, power_kw: 20, systems: [gb300]}
cloud_offers:
  - {id: cloud, system: h200, price_per_gpu_hour: 3.9, prepaid_fraction: 0.2, carbon_kg_per_gpu_hour: 0.4}
signed_rentals:
  - {id: running, offer: cloud, gpus: 32, start_period: 2026-Q3, last_period: 2027-Q2}
cloud_commitments:
  - {id: minimum, offers: [cloud], min_spend: 1e6, last_period: 2027-Q4}
workloads:
  - {id: pool, demand: [400, 600, 800, 1000, 1200, 1400], throughput_per_gpu: {h100: 1, h200: 1.3, gb300: 4}}
pins:
  - {decision: builds, site: ohio-liquid, last_period: 2027-Q1, exactly: 1}
