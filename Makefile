PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet
# The planner comes first, as it takes about as long to compile as all the others together.
ROUTERS := planner,hold,random,shortest_path,lookahead,preset,evolved,ippo,mappo,iql,dispatcher,q_routing

.PHONY: run test test-tianshou lint results leaderboard-check wheel-check lowest-check

run: .venv/installed
	$(BIN)/switchfl run -m launcher=joblib suite=classic router=$(ROUTERS)

test: .venv/installed-dev
	$(BIN)/pytest -q -n 2 --dist loadfile

# Tianshou's requirements clash with Ray's, so it gets an environment of its own.
test-tianshou:
	$(PYTHON) -m venv --upgrade-deps .venv-tianshou
	.venv-tianshou/bin/pip install --quiet --editable . tianshou==2.1.0 \
		$(shell grep '^torch==' .ci/small-torch.txt) $(shell grep -E '^(numba|pytest)==' constraints.txt)
	.venv-tianshou/bin/python -c "import tianshou"
	.venv-tianshou/bin/pytest -q tests/switchfl/test_padded_env.py

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

results: .venv/installed
	$(BIN)/switchfl leaderboard
	$(BIN)/python docs/tables.py

leaderboard-check: .venv/installed
	$(BIN)/switchfl verify referee=flatland sample=1
	$(BIN)/switchfl leaderboard check=true

wheel-check:
	PYTHON=$(PYTHON) .ci/wheel-check

lowest-check:
	PYTHON=$(PYTHON) .ci/lowest-check

# The pip that comes with Python 3.11 takes minutes longer over this many packages.
$(BIN)/python:
	$(PYTHON) -m venv --upgrade-deps .venv

# pip would make bytecode on one core, and for the libraries' own tests too.
.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --no-compile --constraint constraints.txt --editable .
	-$(BIN)/python -W ignore -m compileall -qq -j 0 -x '/tests?/' .venv/lib
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt .ci/small-torch.txt .ci/marl-eval.txt | $(BIN)/python
	grep -Ev '^torch(vision)?==' constraints.txt | cat - .ci/small-torch.txt > .venv/constraints.txt
	$(INSTALL) --constraint .venv/constraints.txt --editable '.[dev]'
	$(INSTALL) --no-deps --requirement .ci/marl-eval.txt
	touch $@ .venv/installed
