#!/bin/sh
# Bring the worker system up, and wait until it is healthy. Safe to run again, as after a change to .env.
set -eu
cd "$(dirname "$0")/.."

if docker compose version >/dev/null 2>&1; then
    compose="docker compose"
elif command -v docker-compose >/dev/null; then
    compose=docker-compose
else
    echo "Docker Compose is missing: install Docker with its Compose plugin." >&2
    exit 1
fi

secret() { od -An -N24 -tx1 /dev/urandom | tr -d ' \n'; }
default() { grep -q "^$1=" .env || printf '%s=%s\n' "$1" "$2" >>.env; }

touch .env
chmod 600 .env
[ -z "$(tail -c 1 .env)" ] || echo >>.env
default SQLDUEL_MODEL "'${SQLDUEL_MODEL:-}'"
default SQLDUEL_API_BASE "'${SQLDUEL_API_BASE:-}'"
default SQLDUEL_API_KEY "'${SQLDUEL_API_KEY:-}'"
default SQLDUEL_DATABASES "'{}'"
default DATABASES_FOLDER "'$PWD/databases'"
for name in POSTGRES_PASSWORD OWNER_PASSWORD STORE_PASSWORD SCRATCH_PASSWORD REDIS_PASSWORD FLOWER_PASSWORD SQLDUEL_API_TOKEN; do
    default "$name" "$(secret)"
done
# For the command line on this machine; the containers have addresses of their own.
default SQLDUEL_STORE '"postgresql://sqlduel:${STORE_PASSWORD}@127.0.0.1:${POSTGRES_PORT:-5433}/sqlduel"'
default SQLDUEL_BROKER '"redis://:${REDIS_PASSWORD}@127.0.0.1:${REDIS_PORT:-6380}/0"'

# Compose prefers the environment to the file, and the caller's shell may hold an older copy of the file.
set -a
. ./.env
set +a
mkdir -p "$DATABASES_FOLDER"

$compose build
$compose up --detach --wait

cat <<END

API     http://$($compose port api 8000)   token: SQLDUEL_API_TOKEN in .env
Flower  http://$($compose port flower 5555)   login: admin, and FLOWER_PASSWORD in .env

Name your model and databases in .env and run this again. To use the command line:
    set -a; . ./.env; set +a; sqlduel doctor
END
