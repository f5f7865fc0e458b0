# For a machine without ROS. Each target builds what it needs into .venv, from uv.lock.

UV ?= $(or $(shell command -v uv),.tools/bin/uv)
SYNC = $(UV) sync --frozen --inexact

.PHONY: demo setup test lint uv

demo: | $(UV)
	$(SYNC) --no-dev
	.venv/bin/gangue demo $(ARGS)

setup: | $(UV)
	$(SYNC) --extra train

test: setup
	.venv/bin/pytest $(ARGS)

lint: setup
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

uv: | $(UV)

.tools/bin/uv:
	python3 -m venv .tools
	.tools/bin/pip install --quiet uv
