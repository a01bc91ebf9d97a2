#!/usr/bin/env bash
# Usage: pgbouncer.sh DIRECTORY SERVER_PORT [SETTING...] PORT
# Runs PgBouncer on loopback, in front of the server from postgres.sh.
set -euo pipefail
# It refuses to run as root, so root takes another id in a user namespace.
as_user=(env)
[[ $(id -u) != 0 ]] || as_user=(unshare --user --map-user=1000 --map-group=1000)
printf '%s\n' "[databases]" "postgres = host=127.0.0.1 port=$2 user=firma password=secret-pw" \
  "[pgbouncer]" "listen_addr = 127.0.0.1" "listen_port = ${!#}" "auth_type = any" "unix_socket_dir =" \
  "${@:3:$#-3}" > "$1/pgbouncer.ini"
exec "${as_user[@]}" pgbouncer "$1/pgbouncer.ini"
