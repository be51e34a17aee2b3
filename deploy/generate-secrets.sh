#!/bin/sh
# Makes the secrets that /run/secrets lacks. Only root and Transload's user can read them.
set -eu
umask 077
cd /run/secrets

keep() {
    [ -s "$1" ] && return
    printf %s "$2" >.new
    chown 10001:10001 .new
    sync .new
    mv .new "$1"
    echo "generated $1"
}

for name in access-key secret-key stores-key login-password metrics-token \
    source-password staging-password states-password; do
    keep "$name" "$(od -An -v -N32 -tx1 /dev/urandom | tr -d ' \n')"
done
keep states-database "Host=states-database;Database=states;Username=postgres;Password=$(cat states-password)"
