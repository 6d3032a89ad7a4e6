"""The container image: Python, pandas and a copy of this package."""

import hashlib
import io
import shlex
import tarfile
from functools import cache
from importlib.metadata import version
from pathlib import Path

from sqlduel_sandbox.engine import engine_client, engine_errors
from sqlduel_sandbox.protocol import SandboxError

IMAGE = "sqlduel-sandbox:latest"
SOURCE_LABEL = "sqlduel.sandbox.source"

# pip needs no network where the base has everything. Official images come without bytecode, which doubles a start.
_DOCKERFILE = """\
FROM {base}
RUN python -m pip install --no-cache-dir --disable-pip-version-check {requirements}
RUN python -c "import compileall, sysconfig; compileall.compile_dir(sysconfig.get_path('stdlib'), quiet=2)"
COPY sqlduel_sandbox /opt/sandbox/sqlduel_sandbox
ENV PYTHONPATH=/opt/sandbox
RUN python -m compileall -q /opt/sandbox && python -c "import pyseccomp, sqlduel_sandbox.runner"
LABEL {label}={fingerprint}
"""


def requirements() -> list[str]:
    """What the runner imports. Those that decide answers are as installed here, so that both launchers agree."""
    pinned = [f"{name}=={version(name)}" for name in ("pandas", "python-dateutil")]
    return [*pinned, "pydantic>=2.11,<3", "time-machine>=3", "landlock>=1.0.0.dev5", "pyseccomp>=0.1.2"]


def build_image(base: str = "python:3.11-slim", tag: str = IMAGE) -> str:
    """Build the image that the `docker` launcher runs, and return its tag."""
    dockerfile = _DOCKERFILE.format(
        base=base, requirements=shlex.join(requirements()), label=SOURCE_LABEL, fingerprint=fingerprint()
    )
    context = _archive({"Dockerfile": dockerfile.encode(), **_sources()})
    with engine_errors(), engine_client() as client:
        log = ""
        for event in client.build(fileobj=context, custom_context=True, tag=tag, rm=True, forcerm=True, decode=True):
            log += event.get("stream", "")
            if "error" in event:
                raise SandboxError(f"The sandbox image could not be built: {event['error']}\n{log[-2000:]}")
    return tag


@cache
def fingerprint() -> str:
    """Tells an image of this code from one left by another version."""
    return hashlib.sha256(b"".join(_sources().values())).hexdigest()[:16]


def _sources() -> dict[str, bytes]:
    return {f"sqlduel_sandbox/{path.name}": path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))}


def _archive(files: dict[str, bytes]) -> io.BytesIO:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    buffer.seek(0)
    return buffer
