"""The Solver: the model answers the question in pandas, having seen no candidate."""

import io
import re
import tokenize

from sqlduel import dialogue, prompts
from sqlduel.briefing import rows_text
from sqlduel.case import Attempt, Case, Role, Stage
from sqlduel.errors import RejectedError
from sqlduel.job import Strategy
from sqlduel.replies import code_blocks
from sqlduel.services import Services

PAPER_PROGRAMS = 3
LONGEST_PROGRAM = 20_000
_SETS_RESULT = re.compile(r"\bresult\b[^\n=]*=(?!=)")


def solve(case: Case, services: Services) -> Case:
    """Get the replies that are due or, if none is, another program."""
    if not dialogue.waiting(case):
        case = _start(case)
    case, programs = dialogue.review(dialogue.ask(case, services.model), Role.SOLVER, _program)
    attempts = list(case.attempts)
    for index, code in programs.items():
        known = [essence(attempt.code) for attempt in attempts]
        if case.options.strategy == Strategy.PAPER or essence(code) not in known:
            attempts.append(Attempt(code=code, dialogue=index, answers=[]))
    if any(not attempt.answers for attempt in attempts):
        return case.but(stage=Stage.RUN, attempts=attempts)
    return case.but(stage=Stage.SOLVE if dialogue.waiting(case) else Stage.JUDGE)


def essence(code: str) -> list[str]:
    """Equal for programs that differ only in spacing and comments."""
    try:
        tokens = tokenize.generate_tokens(io.StringIO(code).readline)
        return [token.string.strip() for token in tokens if token.type not in (tokenize.COMMENT, tokenize.NL)]
    except (tokenize.TokenError, SyntaxError):
        return [code]


def _start(case: Case) -> Case:
    if case.options.strategy != Strategy.PAPER:
        return dialogue.start(case, Role.SOLVER, prompts.render("solver", case.job, schema=case.briefing, rows=""))
    for index, exhibit in enumerate(case.exhibits):
        rows = rows_text(exhibit.frames) if exhibit.origin == "model" else ""
        prompt = prompts.render("solver", case.job, schema=case.briefing, rows=rows)
        for _ in range(PAPER_PROGRAMS):
            case = dialogue.start(case, Role.SOLVER, prompt, exhibit=index)
    return case


def _program(reply: str) -> str:
    """The last block that sets `result`, after any earlier ones that only prepare for it."""
    blocks = code_blocks(reply, ("python", "py", "python3")) or [reply]
    final = next((index for index in reversed(range(len(blocks))) if _SETS_RESULT.search(blocks[index])), None)
    if final is None:
        raise RejectedError("Reply with one ```python block that sets `result`.")
    code = "\n".join([block for block in blocks[:final] if not _SETS_RESULT.search(block)] + [blocks[final]])
    if len(code) > LONGEST_PROGRAM:
        raise RejectedError("That program is too long.")
    return code
