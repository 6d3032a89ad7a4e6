from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing

import pytest

from sqlduel_sandbox import IMAGE, launch
from sqlduel_sandbox.protocol import Sandbox


@pytest.fixture(scope="session", params=["local", "docker"])
def launcher(request: pytest.FixtureRequest) -> tuple[str, str]:
    """The kind and the image. Every test that depends on this is part of the contract that both launchers keep."""
    return request.param, request.getfixturevalue("sandbox_image") if request.param == "docker" else IMAGE


@pytest.fixture(scope="session")
def sandbox(launcher: tuple[str, str]) -> Iterator[Sandbox]:
    kind, image = launcher
    with closing(launch(kind, image=image)) as shared:
        yield shared


@pytest.fixture
def new_sandbox(launcher: tuple[str, str]) -> Iterator[Callable[..., Sandbox]]:
    kind, image = launcher
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(closing(launch(kind, image=image, **options)))
