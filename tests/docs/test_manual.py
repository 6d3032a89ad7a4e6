"""The manual's commands and examples run, and its links and tables are whole."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sqlduel import Selection, Settings
from tests.samples import GE, RIGHT

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
REFERENCE = (ROOT / "docs" / "reference.md").read_text()
BLOCKS = re.findall(r"```(sh|python)\n(.*?)```", PAGES[0].read_text() + REFERENCE, re.S)


@pytest.fixture
def run(tmp_path, model):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    model.writes(RIGHT)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "SQLDUEL_MODEL": model.name, "SQLDUEL_API_BASE": model.url}
    return lambda *command: subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(("language", "code"), BLOCKS, ids=[f"{kind}-{n}" for n, (kind, _) in enumerate(BLOCKS)])
def test_a_block_runs(run, language, code):
    done = run(*(("sh", "-ec") if language == "sh" else (sys.executable, "-c")), code)
    assert done.returncode == ("# exits 1" in code), done.stderr
    assert done.stdout
    assert "Traceback" not in done.stderr


def test_the_example_overturns_its_generator(run):
    assert run(sys.executable, "examples/behind_a_generator.py").stdout.strip() == GE


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_names_every_setting_and_result_field():
    names = {*Settings.model_fields, *Selection.model_fields} - {"ablation"}  # which is in method.md
    assert [name for name in names if f"`{name}`" not in REFERENCE] == []
