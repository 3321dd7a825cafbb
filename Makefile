PYTHON ?= python3
BIN := .venv/bin
# Two workers fill two cores, so the linear algebra gets no threads of its own.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2

.PHONY: demo test lint docs wheel lowest bench gallery

demo: .venv/.run
	$(BIN)/python examples/demo.py demo/melody.wav
	$(BIN)/forehear expect demo/melody.wav --feature centroid_hz --frame 0.15 \
		-o demo/melody.csv -o demo/melody.png --force
	@echo "Wrote demo/melody.wav, demo/melody.csv and demo/melody.png"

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

bench: .venv/.bench
	$(BIN)/python benchmarks/filter.py
	$(BIN)/python benchmarks/command.py
	$(BIN)/python benchmarks/fitting.py
	$(BIN)/python benchmarks/psychometric.py
	$(BIN)/python benchmarks/adaptive.py
	$(BIN)/python benchmarks/groups.py
	$(BIN)/python benchmarks/chords.py
	$(BIN)/python benchmarks/pitch_listener.py
	$(BIN)/python benchmarks/gpfa.py
	$(BIN)/python benchmarks/eeg.py
	$(BIN)/python benchmarks/sizes.py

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
