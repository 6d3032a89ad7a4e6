"""Results that users have stored open whole in every later release. A fixture here is never edited."""

import json
from pathlib import Path

import pytest

from sqlduel import Selection
from sqlduel_orchestrator.pages import evidence_page


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


@pytest.mark.parametrize("name", ["result-1.json"])
def test_a_stored_result_opens_whole(name):
    stored = Path(__file__).with_name(name).read_bytes()
    selection = Selection.model_validate_json(stored)
    assert holds(selection.model_dump(mode="json"), json.loads(stored))
    assert selection.question in evidence_page(selection)
