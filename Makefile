PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
QUICK_TESTS := tests/test_imports.py tests/test_unicode.py tests/indexes/test_kernels.py \
	tests/models/test_sentence_models.py tests/production/test_contract.py \
	tests/production/test_format_2.py tests/queries/test_oracles.py tests/queries/test_words.py \
	tests/readers/test_records.py tests/readers/test_tables.py tests/readers/test_text.py \
	tests/fields/test_values.py tests/search/test_search.py tests/writes/test_log.py \
	tests/writes/test_writes.py

.PHONY: serve test test-quick extras lint stubs check-stubs constraints

serve: .venv/.server
	$(BIN)/polyseme serve $(ARGS)

test: .venv/.test
	$(BIN)/pytest $(ARGS)

# A part of the tests that touches most folders, in under two minutes.
test-quick: .venv/.test
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS) $(QUICK_TESTS)

# The optional libraries, without which some tests skip.
extras: .venv/.test
	$(PIP) --editable '.[fasttext,langchain,llama-index,model2vec,papers,parquet,ray,spacy]'

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/buf lint

stubs: .venv/protoc/.ready
	$(call generate,client)

check-stubs: .venv/protoc/.ready
	rm -rf .venv/stubs && mkdir .venv/stubs
	$(call generate,.venv/stubs)
	diff -r -x __init__.py -x __pycache__ .venv/stubs/polyseme/v1 client/polyseme/v1

constraints: .venv/.lint
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt

generate = .venv/protoc/bin/python -m grpc_tools.protoc --proto_path=proto \
	--python_out=$(1) --pyi_out=$(1) --grpc_python_out=$(1) proto/polyseme/v1/*.proto

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11+ is needed: make PYTHON=...")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/.server: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv; the first time takes a minute"
	$(PIP) --editable .
	@touch $@

.venv/.test .venv/.lint: .venv/.%: .venv/.server
	$(PIP) --editable '.[$*]'
	@touch $@

# Stubs need at least their generator's runtime, so this is the oldest version that we support.
.venv/protoc/.ready: | $(BIN)/python
	$(PYTHON) -m venv .venv/protoc
	.venv/protoc/bin/python -m pip install --quiet grpcio-tools==1.71.0
	@touch $@
