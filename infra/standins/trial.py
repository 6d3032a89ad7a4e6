"""Bring docker-compose.yml up on stand-in images, in a throwaway engine, and run jobs through it.

Usage, as root: python -m infra.standins.trial. It needs Docker Compose, and what tests/services/docker.py needs.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from contextlib import closing
from pathlib import Path

import httpx

from sqlduel_sandbox.image import requirements
from tests.queue import payroll
from tests.services.docker import standin_image, throwaway_engine
from tests.services.servers import until

ROOT = Path(__file__).parents[2]
COPIED = "pyproject.toml README.md LICENSE core sandbox orchestrator workers infra docker-compose.yml .dockerignore"


def prepare(folder: Path) -> int:
    """Work on a copy, so that the checkout's own .env is left alone."""
    subprocess.run(["cp", "-r", *COPIED.split(), folder], cwd=ROOT, check=True)
    toml = tomllib.loads((ROOT / "pyproject.toml").read_text())
    project = toml["project"]
    pip = [*project["dependencies"], *project["optional-dependencies"]["flower"], *toml["build-system"]["requires"]]
    pip.append("async-timeout")  # redis needs it on Debian's Python, but not on every Python that resolves this list
    with throwaway_engine() as engine, closing(engine.client()) as client:
        base = standin_image(engine, packages=["postgresql", "redis-server"], pip=pip)
        images = {"SANDBOX_BASE_IMAGE": standin_image(engine, pip=requirements())}
        for name in ("python", "redis", "postgres"):
            images[f"{name.upper()}_IMAGE"] = tag = f"sqlduel-standin:{name}"
            client.images.build(
                path=str(Path(__file__).parent), target=name, tag=tag, buildargs={"BASE": base}, rm=True
            )
        docker = {"DOCKER_HOST": engine.host, "DOCKER_SOCKET": engine.host.removeprefix("unix://")}
        inside = [*engine.enter, sys.executable, "-m", "infra.standins.trial", str(folder)]
        return subprocess.run(inside, cwd=ROOT, env={**os.environ, **images, **docker}).returncode


def try_it(folder: Path) -> None:
    """In the engine's own network namespace, where its published ports are, and where nothing else can connect."""

    def shell(command: str) -> str:
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        script = ["sh", "-c", f"set -a; . ./.env; set +a; {command}"]
        done = subprocess.run(script, cwd=folder, env={**os.environ, "PATH": path}, stdout=subprocess.PIPE, text=True)
        print(done.stdout, end="", flush=True)
        done.check_returncode()
        return done.stdout

    (folder / "databases").mkdir()
    path = payroll.sqlite_database(folder / "databases")
    jobs = [payroll.contested(f"lite-{number}", path) for number in range(20)]
    jobs.append(
        payroll.contested("ddl").model_copy(update={"database": None, "ddl": payroll.SCRIPT, "dialect": "postgres"})
    )
    (folder / "jobs.jsonl").write_text("".join(job.model_dump_json() + "\n" for job in jobs))
    with payroll.PayrollModel("0.0.0.0") as model:
        (folder / ".env").write_text(
            f"SQLDUEL_MODEL={payroll.MODEL}\nSQLDUEL_API_KEY={payroll.API_KEY}\n"
            f"SQLDUEL_API_BASE={model.url.replace('127.0.0.1', 'host.docker.internal')}\n"
            f"SQLDUEL_DATABASES='{json.dumps({'lite': path})}'\n"
        )
        compose = "docker-compose" if shutil.which("docker-compose") else "docker compose"
        try:
            shell("infra/up.sh")
        except subprocess.CalledProcessError:
            shell(f"{compose} logs --tail 20")
            raise
        shell("sqlduel doctor && sqlduel batch jobs.jsonl --out results.jsonl --queue")
        results = [json.loads(line) for line in (folder / "results.jsonl").read_text().splitlines()]
        assert [(result["status"], result["sql"]) for result in results] == [("verified", payroll.right())] * len(jobs)
        shell(f"{compose} down 2>/dev/null && infra/up.sh >/dev/null 2>&1 && sqlduel status ddl")
        secrets = dict(line.split("=", 1) for line in (folder / ".env").read_text().splitlines())
        with httpx.Client(trust_env=False, timeout=60) as http:
            token = {"Authorization": f"Bearer {secrets['SQLDUEL_API_TOKEN']}"}
            job = payroll.contested("http").model_dump(mode="json", exclude_defaults=True)
            http.post("http://127.0.0.1:8000/jobs", json=job, headers=token).raise_for_status()
            assert "verified" in shell("sqlduel result http --wait 60 >/dev/null && sqlduel status http").split()
            flower, login = "http://127.0.0.1:5555/api/tasks", ("admin", secrets["FLOWER_PASSWORD"])
            assert http.get(flower).status_code == 401
            until(lambda: "sqlduel.judge" in http.get(flower, auth=login).text, "Flower to show the last stage")
        shell(f"{compose} ps --format '{{{{.Service}}}}: {{{{.Status}}}} {{{{.Ports}}}}'")
    print(f"{len(jobs) + 1} jobs ran through docker-compose.yml")


if __name__ == "__main__":
    if sys.argv[1:]:
        try_it(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as temporary:
            sys.exit(prepare(Path(temporary)))
