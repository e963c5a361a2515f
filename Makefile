PYTHON ?= python3
BOARD ?= ulx3s-25f
CAMERA ?= ov7670

BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH):$(CURDIR)/.tools/bin
# Users' paths reach the shell as variables, never as part of a command's text.
export VIDEO BOX FOOTAGE

.PHONY: demo test lint tools bench bitstream docs lock

demo: .venv/base
ifdef VIDEO
	mkdir -p build/demo
	$(BIN)/theodolite track "$$VIDEO" $${BOX:+--box="$$BOX"} --out build/demo/track.csv --video build/demo/track.mp4
	@echo wrote build/demo/track.csv build/demo/track.mp4
else
	$(BIN)/theodolite demo --out build/demo
endif

test: lint tools
	$(BIN)/pytest -n auto --dist worksteal

lint: .venv/all
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

tools:
	sh .ci/simulators

bench: .venv/base tools
	$(BIN)/python bench/methods.py
ifdef FOOTAGE
	$(BIN)/python bench/accuracy.py "$$FOOTAGE" $(BENCH_OPTIONS)
else
	@echo "to score real clips beside CSRT, KCF and MOSSE: make bench FOOTAGE=folder"
endif

bitstream: .venv/all
	$(BIN)/theodolite build --board $(BOARD) --camera $(CAMERA) --out build/$(BOARD)

docs: .venv/base
	$(BIN)/python -m theodolite_hdl.protocol.tables > docs/fields.md

lock: .venv/base
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile --quiet --universal --all-extras --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --output-file constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/all: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[fpga,mounts,test]'
	touch $@ .venv/base
