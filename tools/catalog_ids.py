"""Prints the module that gives the file readers the built-in catalog's ids."""

from fleetplan.solver.inputs.resolve.catalog import get_catalog

if __name__ == "__main__":
    catalog = get_catalog()
    print('"""The systems and models of the built-in catalog. `make generate` writes this file."""\n')
    print(
        "GPUS_PER_UNIT = {",
        *(f'    "{row.id}": {row.gpus_per_unit},' for row in catalog.systems),
        "}",
        sep="\n",
    )
    print("MODELS = (", *(f'    "{row.id}",' for row in catalog.models), ")", sep="\n")
