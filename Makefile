PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
# Many container images set this, and every process that a test starts would compile the code anew.
unexport PYTHONDONTWRITEBYTECODE

# The recipes below need a POSIX shell and file layout: on Windows, use WSL or run them by hand.
.PHONY: train test test-quick test-gpu test-cluster test-oldest lint wheel data results bench tutorial

# For example: make train ARGS="--recipe original-number --seed 1"
train: $(INSTALLED)
	$(BIN)/accelerate launch train.py $(ARGS)

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

# Leaves out the tests that train, start a process, draw, or take half a second or more.
test-quick: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow" $(ARGS)

# Runs the tests of devices on a GPU. It fails without one; `make test` runs them on the CPU.
test-gpu: $(INSTALLED)
	ADDITION_TEST_GPU=1 $(BIN)/pytest tests/devices $(ARGS)

# Trains between two network namespaces, as between two machines. It needs root and iproute2.
test-cluster: $(INSTALLED)
	ADDITION_TEST_CLUSTER=1 $(BIN)/pytest tests/cluster $(ARGS)

# The tests, with each library at the lowest version that setup.cfg allows.
test-oldest:
	$(PYTHON) -m venv --clear build/oldest
	sed -nE 's/^ +([A-Za-z0-9_-]+)>=([0-9a-z.]+).*/\1==\2/p' setup.cfg > build/oldest/pins.txt
	build/oldest/bin/pip install --quiet --requirement build/oldest/pins.txt --editable ".[dev]"
	build/oldest/bin/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

# Builds a wheel, installs it elsewhere and trains with it.
wheel: $(INSTALLED)
	.ci/check-install

# Rewrites the dataset card and the data files after a change to the builder.
data: $(INSTALLED)
	$(BIN)/addition data --dataset two_digit three_digit --output_dir addition_dataset

# Trains the runs of the README's first table, and rewrites it and the figure. It resumes if
# interrupted. For another table: make results ARGS=padding. For every one: ARGS=all
results: $(INSTALLED)
	$(BIN)/python -m benchmarks.accuracy $(ARGS)

# Needs an idle machine. For some rows only: make bench ARGS="training_step export"
bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(ARGS)

# Runs each notebook from top to bottom, and stores its outputs in it. For one: ARGS=grokking
# The playground's cell is tagged skip-execution, since its output is the address of a server.
tutorial: $(INSTALLED)
	rm -rf examples/runs
	$(BIN)/jupyter execute --inplace $(patsubst %,examples/%.ipynb,$(or $(ARGS),tutorial grokking))

# torch goes first, so that nothing else chooses its version.
$(INSTALLED): setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt torch
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
