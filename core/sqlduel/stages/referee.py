"""Running the Solver's programs. `run` sees only an order, so it can live on a worker with no credentials."""

from pydantic import TypeAdapter, ValidationError

from sqlduel import dialogue, limits
from sqlduel.case import Attempt, Case, Stage
from sqlduel.errors import BadRequestError, UnavailableError
from sqlduel.services import Services
from sqlduel.stages.verdict import fail
from sqlduel_sandbox.names import Mentions
from sqlduel_sandbox.protocol import CannotConfineError, Failure, Frame, Reply, Request, Result, SandboxError, Value

ANSWER_CHARACTERS = 1_000_000
_NO_REPAIR = ("TimeoutError", "MemoryError")


class Order(Value):
    request: Request
    rehearsal: dict[str, Frame]


class Report(Value):
    reply: Reply
    rehearsed: Failure | None = None
    """How the program fails on made-up rows, in a process that never held a real one."""


_ORDERS = TypeAdapter(list[Order])
_REPORTS = TypeAdapter(list[Report])


def order(case: Case) -> str:
    orders = []
    for attempt in _due(case):
        tables = Mentions(attempt.code).tables(case.shown)
        databases = [_only(case.exhibits[index].frames, tables) for index in _asked(case, attempt)]
        request = Request(program=attempt.code, databases=databases, now=case.now, zone=case.schema_slice.zone)
        orders.append(Order(request=request, rehearsal=_only(case.rehearsal, tables)))
    return _ORDERS.dump_json(orders).decode()


def run(orders: str, services: Services) -> str:
    if len(orders) > limits.MESSAGE_CHARACTERS:
        raise BadRequestError("the tables for the sandbox are too large")
    reports = []
    try:
        for one in _ORDERS.validate_json(orders):
            reply, rehearsed = Reply(answers=list(map(_modest, services.sandbox.run(one.request).answers))), None
            if (failure := _repairable(reply.answers)) and failure.error not in _NO_REPAIR:
                [again] = services.sandbox.run(one.request.model_copy(update={"databases": [one.rehearsal]})).answers
                rehearsed = again if isinstance(again, Failure) else None
            reports.append(Report(reply=reply, rehearsed=rehearsed))
    except CannotConfineError as error:
        raise BadRequestError(str(error)) from None
    except SandboxError as error:
        raise UnavailableError(f"the sandbox is down: {error}") from None
    return _REPORTS.dump_json(reports).decode()


def collect(case: Case, reports: str) -> Case:
    """Store the answers, and send each program that mostly failed back for repair."""
    due = _due(case)
    try:
        parsed = _REPORTS.validate_json(reports) if len(reports) <= limits.MESSAGE_CHARACTERS else []
    except ValidationError:
        parsed = []
    expected = [len(_asked(case, attempt)) for attempt in due]
    if [len(report.reply.answers) for report in parsed] != expected or not all(map(_rectangular, parsed)):
        return fail(case, "the sandbox's reply is malformed or too large")
    attempts = [attempt for attempt in case.attempts if attempt.answers]
    for attempt, report in zip(due, parsed, strict=True):
        answers = dict(zip(_asked(case, attempt), report.reply.answers, strict=True))
        attempts.append(attempt.model_copy(update={"answers": list(map(answers.get, range(len(case.exhibits))))}))
        if failure := _repairable(report.reply.answers):
            case = dialogue.reject(case, attempt.dialogue, _objection(failure, report.rehearsed))
    return case.but(attempts=attempts, stage=Stage.SOLVE if dialogue.waiting(case) else Stage.JUDGE)


def _modest(answer: Result | Failure) -> Result | Failure:
    """So large an answer is hardly right, and storing many could cost the job its verdict."""
    too_large = isinstance(answer, Result) and len(answer.model_dump_json()) > ANSWER_CHARACTERS
    return Failure(error="MemoryError", message="the result is too large") if too_large else answer


def _due(case: Case) -> list[Attempt]:
    return [attempt for attempt in case.attempts if not attempt.answers]


def _asked(case: Case, attempt: Attempt) -> list[int]:
    """The exhibits to run a program on. Of the real tables, a large one may be missing."""
    if (only := case.dialogues[attempt.dialogue].exhibit) is not None:
        return [only]
    tables = set(Mentions(attempt.code).tables(case.shown))
    return [index for index, exhibit in enumerate(case.exhibits) if tables <= exhibit.frames.keys()]


def _only(frames: dict[str, Frame], tables: list[str]) -> dict[str, Frame]:
    return {name: frames[name] for name in tables if name in frames}


def _repairable(answers: list[Result | Failure]) -> Failure | None:
    """Many a sound program trips on a witness with an empty table, so a few failures are let be."""
    failures = [answer for answer in answers if isinstance(answer, Failure)]
    return failures[-1] if 2 * len(failures) > len(answers) else None


def _objection(failure: Failure, rehearsed: Failure | None) -> str:
    """An exception's text can quote rows, so it is sent only as it recurs on made-up ones."""
    recurs = rehearsed and (rehearsed.error, rehearsed.line) == (failure.error, failure.line)
    where = f" at line {failure.line}" if failure.line else ""
    detail = f": {rehearsed.message[:400]}" if rehearsed and recurs else " on some of the test data"
    return f"The program failed{where} with {failure.error}{detail}\nReply with the whole program, mended."


def _rectangular(report: Report) -> bool:
    tables = [answer for answer in report.reply.answers if isinstance(answer, Result)]
    return all(len(row) == len(table.columns) for table in tables for row in table.rows)
