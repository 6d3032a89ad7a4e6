"""Reading the files of Spider and BIRD."""

import csv
import json
from functools import cache
from pathlib import Path
from typing import Annotated, NamedTuple, TypeVar
from urllib.parse import quote, urlsplit

from pydantic import AfterValidator, AliasChoices, Field, TypeAdapter, ValidationError

from sqlduel.errors import BadRequestError
from sqlduel.job import Job
from sqlduel_sandbox.protocol import Value

T = TypeVar("T")
_Prediction = Annotated[str, AfterValidator(lambda sql: sql.partition("\t----- bird -----")[0])] | None


class _Entry(Value):
    question_id: int | str | None = None
    db_id: str
    question: str
    evidence: str | None = None
    gold: str = Field(validation_alias=AliasChoices("SQL", "query"))


class Question(NamedTuple):
    job: Job
    gold: str
    """Kept apart from the job, so that selection cannot see it."""


def read_questions(questions: Path, databases: str, candidates: Path | None) -> list[Question]:
    pools = _read(candidates, dict[str, list[_Prediction]]) if candidates else {}
    found = {}
    descriptions = cache(_descriptions)
    for position, entry in enumerate(_read(questions, list[_Entry])):
        id = str(position if entry.question_id is None else entry.question_id)
        if id in found:
            raise BadRequestError(f"{questions} has two questions with the id {id}")
        try:
            job = Job.checked(
                id=id,
                question=entry.question,
                hint=entry.evidence or None,
                candidates=pools.get(id, []),
                database=_location(databases, entry.db_id),
                descriptions={} if "://" in databases else descriptions(Path(databases, entry.db_id)),
            )
        except BadRequestError as error:
            raise BadRequestError(f"{questions}, question {id}: {error}") from None
        found[id] = Question(job, entry.gold)
    if not found:
        raise BadRequestError(f"{questions} has no questions")
    if pools and not pools.keys() & found.keys():
        raise BadRequestError(f"none of the keys in {candidates} is a question's id, such as {next(iter(found))!r}")
    return list(found.values())


def read_picks(path: Path) -> dict[str, str | None]:
    return _read(path, dict[str, _Prediction])


def _read(path: Path, shape: type[T]) -> T:
    try:
        return TypeAdapter(shape).validate_python(json.loads(path.read_bytes()))
    except ValidationError as error:
        fault = error.errors()[0]
        raise BadRequestError(f"{path}, at {list(fault['loc'][:2]) or 'the top'}: {fault['msg']}") from None
    except (ValueError, OSError, RecursionError) as error:
        raise BadRequestError(f"{path} cannot be read as JSON: {error}") from None


def _location(databases: str, name: str) -> str:
    if "://" in databases:
        url = urlsplit(databases)
        return f"{url.scheme}://{url.netloc}/{quote(name)}?{url.query}".rstrip("?")
    paths = [Path(databases, name, f"{name}.sqlite"), Path(databases, f"{name}.sqlite")]
    if not (found := next(filter(Path.is_file, paths), None)):
        raise BadRequestError(f"the database {name} is missing: there is no {paths[0]}")
    return str(found)


def _descriptions(folder: Path) -> dict[str, str]:
    found = {}
    for path in sorted(folder.glob("database_description/*.csv")):
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            reader = csv.DictReader(file, skipinitialspace=True)
            reader.fieldnames = ["_".join(name.lower().split()) for name in reader.fieldnames or ()]
            if reader.fieldnames and "original_column_name" not in reader.fieldnames:
                raise BadRequestError(f"{path} must start with a comma-separated header that has original_column_name")
            for row in reader:
                column = (row.get("original_column_name") or "").strip()
                parts = [(row.get(key) or "").strip() for key in ("value_description", "column_description")]
                if text := "; ".join(part for part in parts if part and part.lower() != column.lower()):
                    found[f"{path.stem}.{column}"] = text
    return found
