from sqlduel_sandbox.launchers import launch

__all__ = ["launch"]
