#!/bin/sh
# Makes the volume's token at first start, and becomes engramd with the given arguments.
set -eu

token=/var/lib/engram/token
if [ "${ENGRAM_TOKEN_FILE-}" = $token ] && [ ! -e $token ]; then
  draft=$(mktemp $token.XXXXXX)
  od -An -v -N32 -tx1 /dev/urandom | tr -d ' \n' >"$draft"
  echo >>"$draft"
  sync "$draft"
  mv "$draft" $token
  sync /var/lib/engram
  echo "Made a token for this volume. Read it with: docker exec CONTAINER cat $token"
fi
exec engramd "$@"
