#!/usr/bin/env bash
# Runs PostgreSQL on loopback, with a new cluster in the directory $1, on the port in its last argument.
# A path between the two names a server's files from certificates.py, without their extension.
# The user `client` then logs in by a certificate.
set -euo pipefail
# It refuses to run as root, so root takes another id in a user namespace.
as_user=(env)
[[ $(id -u) != 0 ]] || as_user=(unshare --user --map-user=1000 --map-group=1000)
echo secret-pw > "$1/password"
"${as_user[@]}" initdb --auth=scram-sha-256 --username=firma --pwfile="$1/password" --no-sync \
  --encoding=UTF8 --locale=C "$1/data"
if [[ $# == 3 ]]; then
  printf '%s\n' "ssl = on" "ssl_cert_file = '$2.crt'" "ssl_key_file = '$2.key'" \
    "ssl_ca_file = '$(dirname "$2")/root.crt'" >> "$1/data/postgresql.conf"
  printf '%s\n' "hostssl all client all cert" "host all all all scram-sha-256" > "$1/data/pg_hba.conf"
fi
exec "${as_user[@]}" postgres -D "$1/data" -h 127.0.0.1 -p "${!#}" -k '' -c fsync=off \
  -c dynamic_shared_memory_type=mmap
