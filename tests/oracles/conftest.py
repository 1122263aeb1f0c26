"""Tests that hold the binary named by $XILOOP against independent tools. `scripts/check-oracles` runs them."""

import itertools
import os

import pytest

# The oracles' matrices are small, and idle BLAS threads spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
pytest.register_assert_rewrite("harness")


@pytest.fixture
def run(tmp_path):
    """Runs a plan, given as a dict, in the test's own folder."""
    from harness import Campaign

    numbers = itertools.count()
    return lambda plan, *options, command="run": Campaign(tmp_path, next(numbers), command, plan, options)
