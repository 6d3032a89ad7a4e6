"""A program can write its own reply, so the caller checks each line."""

import builtins

import numpy as np
import pandas as pd
import pytest

from sqlduel_sandbox import messages
from sqlduel_sandbox.failures import ERROR_NAMES
from sqlduel_sandbox.protocol import Failure, Request
from tests.sandbox.asking import STAFF


@pytest.mark.parametrize(
    "line",
    [
        b"",
        b"\xff",
        b'[["a"], [[1, 2]]]',
        b'[["a"], [[[1]]]]',
        b'[["a"], [[NaN]]]',
        b'[["a"], [[1e999]]]',
        b'[["a"], [["\\ud800"]]]',
        b'{"error": 1}',
        pytest.param(b"[" * 100_000, id="deep"),
    ],
)
def test_a_malformed_answer_is_a_failure(line):
    assert messages.answer(line, "result = 1") == messages.GARBLED


def test_a_failure_cannot_carry_data_in_its_name_or_line():
    assert messages.answer(b'{"error": "Ann", "line": 52000}', "result = 1") == Failure(error="Exception")


def test_every_error_name_is_real():
    homes = (builtins, pd.errors, pd._libs.tslibs.parsing, np.exceptions, np.linalg, np._core._exceptions)
    assert [name for name in ERROR_NAMES if not any(hasattr(home, name) for home in homes)] == []


@pytest.mark.parametrize("program", ["result = dept", "result = tables['dept']"])
def test_tables_out_of_reach_are_not_sent(program):
    task = messages.task(Request(program=program, databases=[], now="2024-01-01T00:00:00+00:00"), [STAFF])
    assert b"floor" in task
    assert b"Ann" not in task
