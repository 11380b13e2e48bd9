"""Executors, which run independent solves side by side on local cores or on a Dask cluster."""
