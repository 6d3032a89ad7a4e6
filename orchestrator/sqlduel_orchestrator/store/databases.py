"""The names of the source databases. Workers publish them, so that a submitter needs none of their passwords."""

from pathlib import Path

from psycopg.conninfo import make_conninfo

from sqlduel.engines import locate
from sqlduel.engines.postgres.connection import address
from sqlduel.settings import Settings
from sqlduel_orchestrator.store.connection import Store


def publish(store: Store, settings: Settings) -> None:
    store.query(
        """INSERT INTO sqlduel.databases SELECT * FROM unnest(%(names)s::text[], %(locations)s::text[]) ORDER BY 1
        ON CONFLICT (name) DO UPDATE SET location = excluded.location""",
        names=list(settings.databases),
        locations=[_without_login(location.get_secret_value()) for location in settings.databases.values()],
    )


def published(store: Store) -> dict[str, str]:
    return {row["name"]: row["location"] for row in store.query("SELECT * FROM sqlduel.databases ORDER BY name")}


def _without_login(location: str) -> str:
    found = locate(location)
    if isinstance(found, Path):
        return str(found)
    host, port, name = address(found)
    return make_conninfo(host=host, port=port, dbname=name)
