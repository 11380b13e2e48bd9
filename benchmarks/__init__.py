"""`make bench`: fleetplan beside a plain Pyomo model and SCIP, on seeded problems."""
