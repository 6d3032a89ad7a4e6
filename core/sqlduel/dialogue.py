"""The one repair loop, for every role: ask, check the reply, say what was wrong, ask again.

Its state lives in the case, so a driver can stop between any two steps and go on in another process.
"""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from sqlduel.case import Case, Dialogue, Message, Role, Stage
from sqlduel.errors import BadRequestError, RejectedError
from sqlduel.model import Model
from sqlduel.replies import code_blocks, without_reasoning

REPAIRS = 2
REMEMBERED_CHARACTERS = 6_000

T = TypeVar("T")


def start(case: Case, role: Role, prompt: str, *, exhibit: int | None = None, model: str | None = None) -> Case:
    name = model or case.options.model
    if name is None:
        raise BadRequestError(f"the {role} needs a model: give --model, or set SQLDUEL_MODEL")
    opening = [Message(role="user", content=prompt)]
    dialogue = Dialogue(role=role, sample=started(case, role), model=name, messages=opening, exhibit=exhibit)
    return case.but(dialogues=[*case.dialogues, dialogue])


def started(case: Case, role: Role) -> int:
    return sum(dialogue.role == role for dialogue in case.dialogues)


def waiting(case: Case) -> list[int]:
    """The dialogues in which it is the model's turn."""
    return [i for i, d in enumerate(case.dialogues) if not d.closed and d.messages[-1].role == "user"]


def consulting(case: Case) -> Case:
    """Have the model answer, then come back to the current stage."""
    return case.but(stage=Stage.CONSULT, resume=case.stage)


def ask(case: Case, model: Model) -> Case:
    """Get every reply that is due, at once, as far as the job's budget goes."""
    due, options = waiting(case), case.options
    room = max(0, options.max_calls - case.usage.calls) if case.usage.tokens < options.max_tokens else 0
    for index in due[room:]:
        case = _changed(case, index, closed=True).noting("the job's budget of model calls or tokens ran out")
    dialogues, job = [case.dialogues[index] for index in due[:room]], str(case.job.id)
    with ThreadPoolExecutor(16) as pool:
        completions = list((pool.map if len(dialogues) > 1 else map)(lambda d: model.ask(job, d), dialogues))
    for index, dialogue, completion in zip(due, dialogues, completions, strict=False):
        messages = [*dialogue.messages, Message(role="assistant", content=completion.text)]
        case = _changed(case, index, messages=messages, truncated=completion.truncated)
        case = case.but(usage=case.usage + completion.usage)
    return case


def review(case: Case, role: Role, check: Callable[[str], T]) -> tuple[Case, dict[int, T]]:
    """What `check` makes of each new reply, by dialogue. Where it raises `RejectedError`, the model is told why."""
    accepted = {}
    for index, dialogue in enumerate(case.dialogues):
        if dialogue.role == role and not dialogue.closed and dialogue.messages[-1].role == "assistant":
            reply = without_reasoning(dialogue.messages[-1].content)
            try:
                if dialogue.truncated and (reply.count("```") % 2 or "```" not in reply):
                    raise RejectedError("Your reply was cut off. Be brief.")
                accepted[index] = check(reply)
                case = _changed(case, index, closed=True)
            except RejectedError as objection:
                case = reject(case, index, str(objection))
    return case, accepted


def reject(case: Case, index: int, objection: str) -> Case:
    dialogue = case.dialogues[index]
    if len(dialogue.messages) > 2 * REPAIRS:
        last = f"its last reply drew the objection {objection.splitlines()[0][:200]!r}"
        return _changed(case, index, closed=True).noting(
            f"the model's {dialogue.role} gave up after {REPAIRS} repairs; {last}"
        )
    *earlier, reply = dialogue.messages
    brief = without_reasoning(reply.content)[-REMEMBERED_CHARACTERS:] or "(nothing)"
    messages = [*earlier, Message(role="assistant", content=brief), Message(role="user", content=objection)]
    return _changed(case, index, messages=messages, closed=False)


def read_json(reply: str, shape: type[T]) -> T:
    text = (code_blocks(reply, ("json",)) or [reply[max(0, reply.find("{")) : reply.rfind("}") + 1]])[-1]
    try:
        return TypeAdapter(shape).validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
        where = json.dumps(fault["loc"][:3]) if fault["loc"] else "the top"
        raise RejectedError(f"Reply with one ```json block as shown. At {where}: {fault['msg']}") from None


def _changed(case: Case, index: int, **changes: object) -> Case:
    dialogues = list(case.dialogues)
    dialogues[index] = dialogues[index].model_copy(update=changes)
    return case.but(dialogues=dialogues)
