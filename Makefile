PYTHON ?= python3
BIN := .venv/bin
# Two workers fill two cores, so the linear algebra gets no threads of its own.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2

.PHONY: demo test lint docs wheel lowest bench bench-quick gallery

demo: .venv/.run
	$(BIN)/python examples/demo.py demo/melody.wav
	$(BIN)/forehear expect demo/melody.wav --feature centroid_hz --frame 0.15 \
		-o demo/melody.csv -o demo/melody.png -o demo/melody.html --force
	@echo "Wrote demo/melody.wav, demo/melody.csv and demo/melody.png"
	@echo "Open demo/melody.html in a browser to see and hear the result"

test: .venv/.dev
	$(PYTEST) --dist loadfile --no-loadscope-reorder

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.dev
	$(PYTEST) -m docs
	$(BIN)/mkdocs build

wheel:
	PYTHON=$(PYTHON) .ci/wheel

lowest:
	PYTHON=$(PYTHON) .ci/lowest

# For example, make bench ROWS="--keep build/bench 'fit-*'"
bench: .venv/.bench
	@$(BIN)/python benchmarks/speed $(ROWS)

bench-quick: .venv/.bench
	@$(BIN)/python benchmarks/speed --quick $(ROWS)

gallery: .venv/.dev
	$(BIN)/forehear replicate --all --force -o docs/evidence/replications

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
