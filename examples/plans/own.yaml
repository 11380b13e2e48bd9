# A buyer's own plan for minimal.yaml: fleetplan evaluate minimal.yaml plans/own.yaml --compare
orders:
  - {system: b200, site: hall, order_period: 2027-Q1, units: 56}
  - {system: b200, site: hall, order_period: 2027-Q4, units: 13}
rentals:
  - {offer: cloud, start_period: 2027-Q1, gpus: 224}
  - {offer: cloud, start_period: 2028-Q2, gpus: 40}
