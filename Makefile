# ONNX Runtime has no build for a later Python yet.
PYTHON ?= python$(shell cat .python-version)
BOARD ?= ulx3s-25f
BUILD = build/$(BOARD)$(HEADER:%=-%)$(LINK:%=-%)

BIN := .venv/bin
CONTRIB := .tools/opencv-contrib
export PATH := $(CURDIR)/$(BIN):$(PATH):$(CURDIR)/.tools/bin
# Users' paths reach the shell as variables, never as part of a command's text.
export VIDEO BOX FOOTAGE

.PHONY: demo test test-slow lint tools bench train bitstream flash docs lock

demo: .venv/base
ifdef VIDEO
	mkdir -p build/demo
	$(BIN)/theodolite track "$$VIDEO" $${BOX:+--box="$$BOX"} --out build/demo/track.csv --video build/demo/track.mp4
	@echo wrote build/demo/track.csv build/demo/track.mp4
else
	$(BIN)/theodolite demo --out build/demo
endif

test: lint tools $(CONTRIB)
	$(BIN)/pytest -n auto --dist worksteal

test-slow: .venv/all tools
	$(BIN)/pytest -n auto --dist worksteal -m slow

lint: .venv/all
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

tools:
	sh .ci/simulators

bench: export PYTHONPATH := $(CURDIR)/$(CONTRIB)
bench: .venv/all tools $(CONTRIB)
	$(BIN)/python bench/speed.py $${FOOTAGE:+--footage="$$FOOTAGE"}
	$(BIN)/python bench/methods.py
	$(BIN)/python bench/range.py
	$(BIN)/python bench/stations.py
ifdef FOOTAGE
	$(BIN)/python bench/accuracy.py "$$FOOTAGE" $(BENCH_OPTIONS)
else
	@echo "to score real clips beside CSRT, KCF and MOSSE: make bench FOOTAGE=folder"
endif

# The trackers that the benchmarks compare with are only in OpenCV's contrib build. It has the same file names as the
# plain build, so it gets a folder of its own, at the same version.
$(CONTRIB): constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --upgrade --no-deps --target $@ \
		$$(sed -n 's/^opencv-python-headless/opencv-contrib-python-headless/p' constraints.txt)
	touch $@

train: .venv/train
	$(BIN)/python -m train "$${FOOTAGE:?give the folder of labelled clips as FOOTAGE=folder}" $(TRAIN_OPTIONS)

bitstream: $(BUILD)/report.json

$(BUILD)/report.json: $(shell find hdl boards -name '*.py') | .venv/fpga
	$(BIN)/theodolite build --board $(BOARD) --out $(BUILD) \
		$(addprefix --camera=,$(CAMERA)) $(addprefix --header=,$(HEADER)) $(addprefix --link=,$(LINK))

flash: bitstream
	$(BIN)/theodolite flash $(BUILD)/top.bi? --board $(BOARD) $(addprefix --to=,$(TO))

docs: .venv/base
	$(BIN)/python -m theodolite_hdl.protocol.tables > docs/fields.md
	$(BIN)/python -m theodolite_boards.wiring > docs/wiring.md

lock: | $(BIN)/pip
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile --quiet --universal --extra fpga --extra mounts --extra test --upgrade --no-header --no-annotate \
		pyproject.toml --output-file constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/fpga: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[fpga]'
	touch $@ .venv/base

.venv/all: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[fpga,mounts,test]'
	touch $@ .venv/base .venv/fpga

.venv/train: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[train]'
	touch $@ .venv/base
