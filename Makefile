PYTHON ?= python3
BIN := .venv/bin
UV := $(BIN)/uv

.PHONY: install demo test test-install bench bench-quick lint format generate lock clean

install: .venv/installed

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
	$(UV) pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.lock -e .
	touch $@

demo: install
	@$(BIN)/python examples/demo.py

test: install
	$(BIN)/pytest -n 2 -m "not (install or viewers or clients)"

# Installs a wheel, and the committed tree by its git URL, outside the checkout, and plans with each.
test-install: install
	$(BIN)/pytest -m install

bench: install
	$(BIN)/python -m benchmarks --plot docs/gap-against-time.png

bench-quick: install
	$(BIN)/python -m benchmarks --quick

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/buf lint
	$(BIN)/buf format --diff --exit-code

format: install
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format --quiet .
	$(BIN)/buf format --write

# The Python messages and docs/fields.md, both from protos/.
generate: install
	PATH="$(CURDIR)/$(BIN):$$PATH" python -m grpc_tools.protoc -I protos \
		--python_out=protos/python --mypy_out=quiet:protos/python protos/fleetplan/v1/*.proto
	PATH="$(CURDIR)/$(BIN):$$PATH" python -m grpc_tools.protoc -I protos \
		--grpc_python_out=protos/python --mypy_grpc_out=quiet:protos/python protos/fleetplan/v1/*_service.proto
	$(BIN)/buf build --as-file-descriptor-set -o - | $(BIN)/python tools/field_reference.py > docs/fields.md

lock: install
	$(UV) pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--group dev pyproject.toml -o requirements.lock

clean:
	rm -rf .venv .mypy_cache .pytest_cache .ruff_cache dist
