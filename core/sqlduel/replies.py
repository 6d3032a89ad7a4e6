"""Reading what a model wrote."""

import re
import textwrap
from collections.abc import Collection

_REASONING_END = re.compile(r"</(?:think|thinking|reasoning|thought)>", re.I)
_REASONING_START = re.compile(r"<(?:think|thinking|reasoning|thought)>", re.I)
_FENCE = re.compile(r"```+[ \t]*(?:([\w+-]*)[ \t]*\r?\n|(sql|python|json)[ \t])?(.*?)(?:```+|\Z)", re.I | re.S)


def without_reasoning(text: str) -> str:
    """Drafts inside reasoning tags are not the answer. Some servers drop the opening tag."""
    return _REASONING_START.split(_REASONING_END.split(text)[-1])[0].strip()


def code_blocks(text: str, languages: Collection[str]) -> list[str]:
    """The fenced blocks marked as one of these languages or, if there are none, the others."""
    text = re.sub(r"(```\w+\s*\n)```\w+\s*\n", r"\1", text)  # a fence inside a fence
    blocks = [((one or other).lower(), textwrap.dedent(code).strip()) for one, other, code in _FENCE.findall(text)]
    marked = [code for language, code in blocks if code and language in languages]
    return marked or [code for _, code in blocks if code]
