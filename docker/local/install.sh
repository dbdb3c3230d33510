#!/bin/bash
# install.sh FOLDER: Girder, HistomicsUI with its web client, MongoDB and Redis, all inside FOLDER.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1"
home=$(cd "$1" && pwd)

conda=$(command -v micromamba || command -v mamba || command -v conda) || {
  echo "The archive takes MongoDB, Redis and Node from conda-forge. Install micromamba first:" >&2
  echo "https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2
  exit 2
}

echo "Installing MongoDB, Redis, Node and Compose"
[ -x "$home/services/bin/mongod" ] ||
  "$conda" create -y -q -p "$home/services" -c conda-forge mongodb=8 redis-server=8
[ -x "$home/node/bin/node" ] || "$conda" create -y -q -p "$home/node" -c conda-forge nodejs=14
# The tests check docker/compose.yaml with it, which needs no Docker engine.
[ -x "$home/compose/bin/docker-compose" ] ||
  "$conda" create -y -q -p "$home/compose" -c conda-forge docker-compose

echo "Installing Girder and HistomicsUI"
"${PYTHON:-python3}" -m venv "$home/venv"
"$home/venv/bin/pip" install -q -r "$here/requirements.txt"

echo "Building the web client (about two minutes; log in $home/build.log)"
PATH=$home/node/bin:$PATH npm_config_unsafe_perm=true npm_config_audit=false npm_config_fund=false \
  "$home/venv/bin/girder" build --npm "$here/npm-without-scripts" >"$home/build.log" 2>&1
