"""Runs model-written pandas programs where they can do no harm."""

from sqlduel_sandbox.container import sweep
from sqlduel_sandbox.image import IMAGE, build_image
from sqlduel_sandbox.launchers import launch

__all__ = ["IMAGE", "build_image", "launch", "sweep"]
