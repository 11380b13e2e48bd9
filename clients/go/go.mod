module fleetplan

go 1.19
