PYTHON ?= python3
# Each worker takes its own half, so that they seldom compile one kernel or build one fixture twice.
TESTS = -q -n 2 --dist worksteal

.PHONY: demo lint test test-libraries test-bounds test-wheel test-oldest bench clean

# Each target makes its own environment: .venv-NAME holds the package with the extra NAME.
.venv-%/ready: pyproject.toml
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python -m pip install --quiet --editable '.$(if $(filter demo,$*),,[$*])'
	touch $@

demo: .venv-demo/ready
	mkdir -p demo
	.venv-demo/bin/python -c "import clustergauge as cg, numpy; numpy.save('demo/lanes.npy', cg.datasets.make_lanes(7283, rng=0)[0])"
	.venv-demo/bin/clustergauge dbscan demo/lanes.npy --eps 0.35 --min-samples 600 \
		--plot demo/lanes.png --out demo/labels.npy --report demo/lanes.html

lint: .venv-dev/ready
	.venv-dev/bin/ruff check .
	.venv-dev/bin/ruff format --check .
	.venv-dev/bin/mypy

test: lint
	.venv-dev/bin/pytest $(TESTS)

# AnnData, JAX and PyTorch
test-libraries: .venv-libraries/ready
	.venv-libraries/bin/pytest -q tests/libraries

test-bounds: .venv-dev/ready
	NUMBA_BOUNDSCHECK=1 .venv-dev/bin/pytest $(TESTS)

test-wheel:
	PYTHON=$(PYTHON) bash .ci/wheel

# The floor of every dependency in pyproject.toml
test-oldest:
	$(PYTHON) -m venv --clear .venv-oldest
	sed -n 's/^ *"\([a-z0-9-]*\)>=\([0-9.]*\)",$$/\1==\2/p' pyproject.toml > .venv-oldest/floors.txt
	.venv-oldest/bin/python -m pip install --quiet --constraint .venv-oldest/floors.txt --editable '.[dev]'
	.venv-oldest/bin/pytest $(TESTS)

# A pinned OpenBLAS kernel would slow the peers.
bench: .venv-bench/ready
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE .venv-bench/bin/python benchmarks/$(or $(RUN),speed.py)

clean:
	rm -rf .venv-* demo
