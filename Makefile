PYTHON ?= python3
BIN := .venv/bin
UV := $(BIN)/uv
BUF := "$(CURDIR)/$(BIN)/buf"

.PHONY: install demo test test-thorough test-install test-viewers test-clients soak bench bench-quick lint breaking baseline \
	picture format generate clients client-typescript client-go client-java lock clean

install: .venv/installed

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
	$(UV) pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.lock -e .
	touch $@

demo: install
	@$(BIN)/python examples/demo.py

test: install
	$(BIN)/pytest -n 2 --dist worksteal -m "not (install or viewers or clients or thorough)"

# More seeds, more back ends and larger problems than `make test` has time for.
test-thorough: install
	$(BIN)/pytest -n 2 --dist worksteal -m thorough

# Installs a wheel, and the committed tree by its git URL, outside the checkout, and plans with each.
test-install: install
	$(BIN)/pytest -m install

# Opens the workbook in LibreOffice Calc, and the report and the workspace in Chromium.
test-viewers: install
	.ci/packages viewers
	$(BIN)/pytest -n 2 -m viewers

# Builds the TypeScript, Go and Java programs, and runs them against a server.
test-clients: install
	.ci/packages clients
	$(MAKE) --no-print-directory clients
	$(BIN)/pytest -n 2 -m clients tests/project/test_clients.py

# Kills, load, faults, malformed requests, overhead and pages. For less: make soak ARGS="--quick kills"
soak: install
	$(BIN)/python -m soak $(ARGS)

bench: install
	$(BIN)/python -m benchmarks --plot docs/internals/gap-against-time.png

bench-quick: install
	$(BIN)/python -m benchmarks --quick

# Redraws the README's pictures.
picture: install
	$(BIN)/python -m tools.report_picture
	$(BIN)/python -m tools.workspace_picture

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BUF) lint
	$(BUF) format --diff --exit-code

# Fails if the protos would break a client of the last release.
breaking: install
	$(BUF) breaking --against protos/released.binpb

# Records the protos as released. Run it when you cut a release.
baseline: install
	$(BUF) build --exclude-source-info -o protos/released.binpb

format: install
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format --quiet .
	$(BUF) format --write

# The Python messages, the OpenAPI description, and the reference pages that come from the source.
generate: EXPORTS = protos/python/fleetplan/v1/__init__.py
generate: install
	PATH="$(CURDIR)/$(BIN):$$PATH" python -m grpc_tools.protoc -I protos \
		--python_out=protos/python --mypy_out=quiet:protos/python protos/fleetplan/v1/*.proto
	PATH="$(CURDIR)/$(BIN):$$PATH" python -m grpc_tools.protoc -I protos \
		--grpc_python_out=protos/python --mypy_grpc_out=quiet:protos/python protos/fleetplan/v1/*_service.proto
	$(BUF) build --as-file-descriptor-set -o - | $(BIN)/python -m tools.exports > $(EXPORTS)
	$(BIN)/ruff check -q --fix-only --select I,RUF022 $(EXPORTS) && $(BIN)/ruff format -q $(EXPORTS)
	$(BIN)/python -m tools.study_names
	$(BIN)/python -m tools.catalog_ids > clients/python/fleetplan/files/catalog_ids.py
	$(BUF) build --as-file-descriptor-set -o - | $(BIN)/python -m tools.field_reference > docs/reference/fields.md
	$(BIN)/python -m tools.command_reference > docs/reference/commands.md
	$(BIN)/python -m tools.warning_reference > docs/reference/warnings.md
	$(BUF) build --as-file-descriptor-set -o - | $(BIN)/python -m tools.openapi > server/fleetplan/server/transport/http/openapi.json

# The stubs of the other languages. Each needs its own protoc plugins: see docs/reference/clients.md.
clients: client-typescript client-go client-java

client-go client-java: client-%: build/api.binpb
	cd clients/$* && $(BUF) generate ../../$< --path fleetplan

# npm has no package of Google's error details for this runtime, so they are generated too.
client-typescript: build/api.binpb clients/typescript/node_modules
	cd clients/typescript && $(BUF) generate ../../$<

clients/typescript/node_modules: clients/typescript/package-lock.json
	cd clients/typescript && npm ci --silent --no-audit --no-fund
	touch $@

build/api.binpb: $(wildcard protos/fleetplan/v1/*.proto) .venv/installed
	mkdir -p build
	$(BIN)/python -m grpc_tools.protoc -I protos --include_imports --include_source_info -o $@ \
		-I "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')" \
		protos/fleetplan/v1/*.proto google/rpc/error_details.proto

lock: install
	$(UV) pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--group dev pyproject.toml -o requirements.lock

clean:
	rm -rf .venv .mypy_cache .pytest_cache .ruff_cache build dist clients/go/gen clients/java/gen \
		clients/typescript/src/gen clients/typescript/dist clients/typescript/node_modules
