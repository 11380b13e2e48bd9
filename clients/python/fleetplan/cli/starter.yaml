# A fleetplan problem. Its figures are placeholders: put in your own.
# Where a field can change over time, give one value, or a list with one for each period.

horizon: {start: 2027-Q1, periods: 8}   # or months (2027-01), or years (2027)

# What may be ordered. The catalog fills in the rest: see `fleetplan catalog`.
systems:
  - id: b200
  - id: gb300
    # unit_price: 4800000               # your quote, in place of the catalog's price
    # lead_time_months: 9

sites:
  - id: main-hall
    it_power_kw: 1500
    rack_positions: 30
    liquid_cooling: true                # NVL72 racks need it
    electricity_price_per_kwh: 0.09
    rent_per_kw_month: 150

# Rented GPUs carry the load until orders arrive, and whatever the hall cannot hold.
cloud_offers:
  - {id: cloud, system: b200, price_per_gpu_hour: 8.10}

# Demand is in any unit, as long as throughput is in the same one. Here it is tokens per second.
workloads:
  - id: assistant
    demand: [150000, 200000, 260000, 330000, 400000, 480000, 560000, 650000]
    throughput_per_gpu: {b200: 900, gb300: 1800}

policy:
  target_utilization: 0.70              # mean demand may fill 70% of capacity
  spike_buffer: 0.25                    # and capacity must pass the peak by 25%
  contingency: 0.35                     # money held in reserve, as a share of capex

finance:
  discount_rate: 0.10
  budgets:
    - {amount: 40000000}                # capex, over the whole horizon
