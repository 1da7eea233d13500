#!/usr/bin/env bash
# Usage: scripts/with-cluster.sh tests/frameworks/run.sh PYTHON
# Runs a Django site and a Rails site through their own migrations and test runners. PYTHON has requirements.txt.
set -euo pipefail

: "${TAGSIM_THROWAWAY:?Run this under scripts/with-cluster.sh.}"
python=$(realpath --no-symlinks "$1")

# The frameworks write logs, caches and schemas beside their code.
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R "$(dirname "$0")"/*_site "$copy"

# Only a superuser can create the extension, so the sites' databases are copies of one that has it.
psql --no-psqlrc --quiet --set ON_ERROR_STOP=1 <<'SQL'
CREATE ROLE reporter;
CREATE ROLE site LOGIN CREATEDB IN ROLE reporter;
CREATE DATABASE with_tagsim IS_TEMPLATE true;
\connect with_tagsim
CREATE EXTENSION tagsim;
SQL

cd "$copy/django_site"
PGUSER=site "$python" -m django test --settings settings --no-input
PGUSER=site "$python" -m django test --settings settings --no-input --parallel 2

cd "$copy/rails_site"
bin/rails acts_as_taggable_on_engine:install:migrations >/dev/null
# The gem's migrations are numbered after the last one that is there, so those that need its tables come afterwards.
mv db/later/* db/migrate
PGUSER=site bin/rails db:create db:migrate VERBOSE=false
# structure.sql creates the extension, and fixtures turn foreign keys off. Both need a superuser.
bin/rails db:test:prepare >/dev/null
bin/rails test
