import re
import subprocess

import pytest

from tests.api.server import SQLDUEL, TOKEN, serving

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,ignored_auth"
CONFIG = 'parameters = { "query.wait" = 0 }'
"""Or each job that it makes up would be waited for."""


@pytest.fixture
def server(stack):
    """With a short queue, since the fuzzer submits thousands of jobs that later tests would wait behind."""
    with serving(stack, max_waiting=20) as started:
        yield started


def test_schemathesis_finds_no_server_error_and_no_undocumented_answer(server, tmp_path):
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    command = [SQLDUEL.with_name("schemathesis"), "run", f"{server.url}/openapi.json", f"--checks={CHECKS}"]
    command += ["-H", f"Authorization: Bearer {TOKEN}", "--phases=examples,coverage,fuzzing", "-n", "20", "--seed=1"]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert ended.returncode == 0, ended.stdout
    assert "Tested: 10" in ended.stdout
    assert not re.search("Traceback|Warning", server.log)
