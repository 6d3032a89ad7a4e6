"""The model client: one request, one deadline, and no retry of its own."""

import gc
import hashlib
import json
import os
import re
import tempfile
import threading
from concurrent.futures import Future
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from sqlduel.case import Dialogue
from sqlduel.errors import BadRequestError, UnavailableError
from sqlduel.selection import Usage
from sqlduel.settings import Settings
from sqlduel_sandbox.protocol import Value

REPLY_CHARACTERS = 100_000
_importing = threading.Lock()


class Completion(Value):
    text: str
    truncated: bool = False
    usage: Usage = Usage()


class Replies(Protocol):
    """Where a job's replies are kept. `job` is the job's id, and `key` a digest of the request."""

    def get(self, job: str, key: str) -> Completion | None: ...

    def put(self, job: str, key: str, completion: Completion) -> None: ...


class Model:
    def __init__(self, settings: Settings, replies: Replies | None = None) -> None:
        self._settings = settings
        self._replies = replies

    def ask(self, job: str, dialogue: Dialogue) -> Completion:
        """The next reply in a dialogue."""
        messages = [message.model_dump() for message in dialogue.messages]
        key = hashlib.sha256(json.dumps([dialogue.model, dialogue.sample, messages]).encode()).hexdigest()
        if self._replies and (kept := self._replies.get(job, key)):
            return kept
        cached = self._settings.cache / f"{key}.json" if self._settings.cache else None
        if cached and cached.exists():
            return Completion.model_validate_json(cached.read_bytes())
        completion = self._complete(dialogue.model, messages, dialogue.sample)
        if self._replies:
            self._replies.put(job, key, completion)
        if cached:
            _write_whole(cached, completion.model_copy(update={"usage": Usage(cached_calls=1)}).model_dump_json())
        return completion

    def _complete(self, model: str, messages: list[dict[str, str]], sample: int) -> Completion:
        litellm = load_litellm()
        settings = self._settings
        base, key = (secret and secret.get_secret_value() for secret in (settings.api_base, settings.api_key))
        if base and not key and model.startswith("openai/") and not os.environ.get("OPENAI_API_KEY"):
            key = "unused"  # local servers need none, but the client insists
        answer: Future[Any] = Future()

        def call() -> None:
            try:
                answer.set_result(
                    litellm.completion(
                        model=model,
                        messages=messages,
                        seed=sample,
                        drop_params=True,
                        api_base=base,
                        api_key=key,
                        timeout=settings.model_seconds,
                        max_retries=0,
                        num_retries=0,
                    )
                )
            except Exception as error:  # noqa: BLE001 - raised again in the waiting thread
                answer.set_exception(error)

        # litellm's timeout is for each read, so a reply that drips would never end. A thread can be left behind.
        threading.Thread(target=call, daemon=True).start()
        try:
            error = answer.exception(settings.model_seconds)
        except TimeoutError:
            raise UnavailableError(f"the model {model} gave no reply in {settings.model_seconds:g} s") from None
        if error:
            raise _translate(model, error, [str(base or ""), str(key or "")]) from None
        return _completion(answer.result(), sum(len(message["content"]) for message in messages))


def load_litellm() -> Any:
    """Takes seconds the first time, so a worker calls it before its first job."""
    with _importing:
        return _litellm()


@cache
def _litellm() -> Any:
    # Otherwise the import fetches files from the network and loads any .env that it finds.
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    collecting = gc.isenabled()
    gc.disable()  # the import makes a million objects, and collecting among them takes a third of its time
    try:
        import litellm
    finally:
        if collecting:
            gc.enable()
    litellm.suppress_debug_info = True
    return litellm


def _completion(response: Any, characters: int) -> Completion:
    choice = response.choices[0] if response.choices else None
    text = (choice and choice.message.content) or ""
    counts = getattr(response, "usage", None)
    return Completion(
        text=text[:REPLY_CHARACTERS].encode(errors="replace").decode().replace("\0", ""),
        truncated=len(text) > REPLY_CHARACTERS or bool(choice and choice.finish_reason == "length"),
        usage=Usage(
            calls=1,
            prompt_characters=characters,
            prompt_tokens=(counts and counts.prompt_tokens) or characters // 4,
            completion_tokens=(counts and counts.completion_tokens) or len(text) // 4,
        ),
    )


def _translate(model: str, error: BaseException, secrets: list[str]) -> Exception:
    status = getattr(error, "status_code", 500)
    if status in (401, 403):
        return BadRequestError(f"the model {model} refused the API key (HTTP {status}); check the key and run again")
    # Providers echo keys and URLs in their errors.
    detail = str(error)
    secrets += [value for name, value in os.environ.items() if re.search("KEY|TOKEN|SECRET|PASSWORD", name)]
    for secret in sorted(secrets, key=len, reverse=True):
        detail = detail.replace(secret, "***") if len(secret) > 3 else detail
    detail = re.sub(r"\w+://\S+", "<url>", " ".join(detail.split()))[:300]
    if status in (408, 409, 429) or status >= 500:
        asked = str((getattr(error, "litellm_response_headers", None) or {}).get("retry-after", ""))
        return UnavailableError(
            f"the model {model} is unavailable: {detail}", wait=int(asked) if asked.isdecimal() else 0
        )
    return BadRequestError(f"the model {model} refused the request (HTTP {status}): {detail}")


def _write_whole(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as file:
            file.write(text)
        Path(file.name).replace(path)
    except OSError as error:
        raise BadRequestError(f"the cache {path.parent} cannot be written to: {error.strerror}") from None
