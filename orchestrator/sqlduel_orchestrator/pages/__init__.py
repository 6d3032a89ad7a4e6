"""Self-contained HTML pages: no script, and nothing fetched."""

from sqlduel_orchestrator.pages.rendering import evaluation_page, evidence_page, render

__all__ = ["evaluation_page", "evidence_page", "render"]
