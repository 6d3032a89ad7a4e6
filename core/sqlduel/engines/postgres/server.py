"""A temporary PostgreSQL server, for users who name no scratch database."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import psycopg

from sqlduel.errors import BadRequestError

USUAL_FOLDERS = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin", "opt/homebrew/opt/postgresql*/bin")

# The shell waits for the end of its input, so the server and its files go even if this process is killed.
_WATCHDOG = """
trap '' INT TERM HUP
"$1/initdb" -D "$2/data" -U postgres -A trust -E UTF8 --locale=C --no-sync || exit
"$1/postgres" -D "$2/data" -k "$2" -c listen_addresses= -c fsync=off -c max_connections=300 &
read -r _
kill -QUIT $!
wait
rm -rf "$2"
"""


def binaries() -> Path:
    """The folder of the installed server programs, which distributions often keep off the PATH."""
    folders = [Path(found).resolve().parent for found in map(shutil.which, ("initdb", "pg_config")) if found]
    for pattern in USUAL_FOLDERS:
        folders += sorted(Path("/").glob(pattern), reverse=True)
    for folder in folders:
        if (folder / "initdb").exists() and (folder / "postgres").exists():
            return folder
    raise BadRequestError(
        "witnesses for PostgreSQL need a scratch database: name one with --scratch URL, "
        "or install the server programs (on Debian or Ubuntu: apt-get install postgresql)"
    )


@contextmanager
def temporary_server() -> Iterator[str]:
    """Yield a superuser's URL. The server listens only on a socket in a private folder."""
    programs = binaries()
    folder = Path(tempfile.mkdtemp(prefix="sqlduel-pg-"))
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    if user:
        shutil.chown(folder, user)
    url = f"postgresql://postgres@/postgres?host={quote(str(folder))}"
    try:
        with (
            (folder / "log").open("wb") as log,
            subprocess.Popen(
                ["/bin/sh", "-c", _WATCHDOG, "sh", programs, folder],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd="/",
                env={"PATH": os.defpath},
                user=user,
                group=65534 if user else None,
                extra_groups=[] if user else None,
                start_new_session=True,
            ) as watchdog,
        ):
            deadline = time.monotonic() + 60
            while not _answers(url):
                if watchdog.poll() is not None or time.monotonic() > deadline:
                    cause = (folder / "log").read_text(errors="replace")[-300:].strip()
                    raise BadRequestError(f"a temporary PostgreSQL server did not start; use --scratch URL: {cause}")
                time.sleep(0.02)
            yield url
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _answers(url: str) -> bool:
    try:
        psycopg.connect(url).close()
    except psycopg.OperationalError:
        return False
    return True
