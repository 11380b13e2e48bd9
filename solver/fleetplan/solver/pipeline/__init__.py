"""Takes a request through the steps: validate, resolve, formulate, search, evaluate, diagnose."""
