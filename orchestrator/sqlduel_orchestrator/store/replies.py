"""Model replies, kept with their job so that none is paid for twice."""

from sqlduel.model import Completion
from sqlduel_orchestrator.store.connection import Store


class StoredReplies:
    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, job: str, key: str) -> Completion | None:
        sql = "SELECT completion FROM sqlduel.replies WHERE job = %(job)s AND key = %(key)s"
        rows = self._store.query(sql, job=job, key=key)
        return Completion.model_validate_json(rows[0]["completion"]) if rows else None

    def put(self, job: str, key: str, completion: Completion) -> None:
        self._store.query(
            """INSERT INTO sqlduel.replies
            SELECT id, %(key)s, %(completion)s FROM sqlduel.jobs WHERE id = %(job)s FOR KEY SHARE
            ON CONFLICT DO NOTHING""",
            job=job,
            key=key,
            completion=completion.model_dump_json(),
        )
