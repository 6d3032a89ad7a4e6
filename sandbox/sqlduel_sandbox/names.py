"""How a program names its tables, and what it finds in them. Prompts use this, so it needs no pandas."""

import builtins
import json
import keyword
import re
import unicodedata
from collections import Counter
from collections.abc import Collection

from sqlduel_sandbox.protocol import Kind

DTYPES: dict[Kind, str] = {
    Kind.INTEGER: "int64",
    Kind.FLOAT: "float64",
    Kind.TEXT: "str",
    Kind.BOOLEAN: "bool",
    Kind.DATE: "datetime64",
    Kind.TIMESTAMP: "datetime64",
    Kind.TIMESTAMPTZ: "datetime64, tz-aware",
    Kind.INTERVAL: "timedelta64",
    Kind.JSON: "object: lists and dicts",
}

_RESERVED = frozenset({"pd", "np", "now", "tables", "result", "__builtins__", "__name__"})
_INDIRECT = frozenset({"tables", "globals", "locals", "vars", "dir", "eval", "exec"})
_LOOKUP = re.compile(r"""\btables\[(?:"([^"\\{]*)"|'([^'\\{]*)')\]""")


def variable(key: str) -> str:
    """The expression by which a program reaches this table."""
    return key if _is_variable(key) else f"tables[{json.dumps(key, ensure_ascii=False)}]"


class Mentions:
    """What a program's text can refer to. Tables out of its reach are never sent or built."""

    def __init__(self, program: str) -> None:
        self._lookups = {double or single for double, single in _LOOKUP.findall(program)}
        # Words rather than syntax, so that `df.query("id in @emp.id")` counts too.
        text = unicodedata.normalize("NFKC", _LOOKUP.sub(" ", program))
        self._words = set(re.findall(r"[\w\x80-\U0010ffff]+", text))

    def variables(self, keys: Collection[str]) -> dict[str, str]:
        """The key behind each variable. SQL ignores case, so a name may differ in case where that is unambiguous."""
        spellings = Counter(key.lower() for key in keys)
        unique = {key.lower(): key for key in keys if spellings[key.lower()] == 1}
        words = self._words.union(keys, unique) if self._words & _INDIRECT else self._words
        loose = {word: unique[word.lower()] for word in words if word.lower() in unique and not hasattr(builtins, word)}
        exact = {key: key for key in keys if key in words}
        return {name: key for name, key in sorted((loose | exact).items()) if _is_variable(name)}

    def tables(self, keys: Collection[str]) -> list[str]:
        reached = self._lookups.union(self.variables(keys).values())
        return [key for key in keys if key in reached or self._words & _INDIRECT]


def _is_variable(name: str) -> bool:
    plain = name.isidentifier() and unicodedata.is_normalized("NFKC", name)
    return plain and not keyword.iskeyword(name) and name not in _RESERVED
