# The tests are mostly Python starting up, which a distribution's optimised build does fastest.
PYTHON ?= $(shell /usr/bin/python3 -c 'import sys; assert sys.version_info >= (3, 11); print(sys.executable)' 2>/dev/null || echo python3)
WHICH := not slow and not pairs
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
# Ansible's programs are a third quicker with this folder's sitecustomize.py.
QUICK_ANSIBLE := PYTHONPATH="$(CURDIR)/tests/nodes/quick_ansible$${PYTHONPATH:+:$$PYTHONPATH}"

# The lab needs root.
ifneq ($(shell id -u),0)
AS_ROOT := sudo --preserve-env=CI,PROVISIONER_REFERENCE,PROVISIONER_LAB_CACHE,PYENV_ROOT \
	env "PATH=$(PATH)" PYTHONDONTWRITEBYTECODE=1
endif

.PHONY: setup system system-for-tests images demo test lint test-unit test-loop test-simulation test-packaging test-collection test-cluster test-cluster-wide test-nodes test-slow test-pairs test-vm test-faults bench picture generate clean
# Only `test` runs targets side by side.
ifeq ($(MAKELEVEL),0)
.NOTPARALLEL:
endif

setup: system-for-tests .venv/.dev

system:
	@lab/setup.sh

system-for-tests:
	@lab/setup.sh tests

.venv/.product: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: set PYTHON")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	$(BIN)/python -m compileall -q provisioner plugins lab
	@touch $@

.venv/.pythons: .venv/.product
	$(BIN)/python -m lab.pythons
	@touch $@

.venv/.dev: .venv/.pythons
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/python -m lab.kubernetes.programs
	$(BIN)/python -m lab.promtool
	$(BIN)/python -m tests.outputs.actionlint
	@touch $@

demo: system .venv/.product
	@$(AS_ROOT) $(BIN)/python -m lab.demo

# What keeps only one core busy, or waits much, runs beside something else.
test: system
	$(MAKE) -j 2 --output-sync system-for-tests .venv/.pythons
	$(MAKE) -j 3 --output-sync images test-cluster lint
	$(MAKE) test-unit test-loop test-simulation test-packaging test-collection
	$(MAKE) test-nodes

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(QUICK_ANSIBLE) $(BIN)/ansible-lint galaxy.yml execution-environment.yml meta molecule playbooks plugins roles

test-unit: .venv/.dev
	$(BIN)/pytest -q -n 2 tests/unit tests/cases tests/remote tests/compatibility

# The real loop, over a fake engine, scheduler and clock.
test-loop: .venv/.dev
	$(BIN)/pytest -q -n 2 tests/loop

# The real loop over fake fleets, with the faults and races of 500 seeds.
test-simulation: .venv/.dev
	$(BIN)/pytest -q -n 2 --durations 1 tests/simulation

# The planner against real apt, over Canonical's own package metadata.
test-packaging: .venv/.dev
	$(BIN)/pytest -q -n 2 tests/packaging

# The collection and `import`, against Ansible's own programs.
test-collection: .venv/.dev
	$(QUICK_ANSIBLE) $(BIN)/pytest -q -n 2 tests/collection tests/adopt

# A few of these take minutes, so a worker that has finished takes tests from the others.
test-cluster: .venv/.dev
	$(BIN)/pytest -q -n 4 --dist worksteal --durations 5 tests/cluster tests/outputs

# Each cluster test on both versions of Helm, and more seeds for the moves between pools.
test-cluster-wide: .venv/.dev
	PROVISIONER_BOTH_HELMS=1 PROVISIONER_POOL_SEEDS=3 $(BIN)/pytest -q -n 4 tests/cluster

# It works on one core, so it would end last, and alone, if it had to share that with the cluster tests.
images: system .venv/.pythons
	$(AS_ROOT) nice -n -10 $(BIN)/python -m tests.nodes.prebuild

# Molecule's scenarios are among these. Nodes spend much of their time waiting, hence four workers.
test-nodes: setup
	$(AS_ROOT) $(BIN)/pytest -q -p no:cacheprovider -n 4 --dist loadgroup --no-loadscope-reorder \
		--durations 5 -m "$(WHICH)" tests/nodes

test-slow:
	$(MAKE) test-nodes WHICH=slow

# Every pair of --os and --hardware that `lab up` accepts. It takes well over an hour.
test-pairs: setup
	$(AS_ROOT) $(BIN)/pytest -q -p no:cacheprovider -n 2 tests/nodes/test_pairs.py

# A real Secure Boot machine under QEMU's software emulation.
test-vm: setup
	@lab/setup.sh vm
	$(AS_ROOT) $(BIN)/pytest -q -p no:cacheprovider --durations 5 tests/vm

test-faults: setup
	$(BIN)/python -m tests.simulation --seeds 20000
	$(AS_ROOT) env ALL_FAULTS=1 $(BIN)/pytest -q -p no:cacheprovider -n 3 -rP tests/nodes/test_faults.py

bench: setup
	$(BIN)/pip install --quiet --editable '.[bench]'
	$(AS_ROOT) $(BIN)/python -m benchmarks

# The README's picture, from a real run on lab nodes.
picture: setup
	$(AS_ROOT) $(BIN)/python -m benchmarks.picture

generate: .venv/.product
	$(BIN)/python -m provisioner.report.reference docs
	$(BIN)/python -m provisioner.collection.generate roles

clean: .venv/.product
	$(AS_ROOT) $(BIN)/python -m lab clean
	rm -rf .venv
