#!/usr/bin/env bash
# The body of `./dev image`: image.sh docker|buildah [BASE]. Builds the image "engram", stores an
# item in one container, stops it, and recalls the item from a new container on the same volume.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."

readonly engine=$1 base=${2-} home=/var/lib/engram
work=$(mktemp -d)
readonly work name=engram-check-${work##*.}

docker_build() { docker build -f docker/Dockerfile ${base:+--build-arg "BASE=$base"} -t engram .; }

docker_start() {
  docker run --rm --name "$name" -v "$name:$home" engram >"$work/out" &
  server=$!
}

docker_exec() { docker exec "$name" "$@"; }

docker_stop() { docker stop "$name" >/dev/null; }

docker_clean() {
  docker rm -f "$name"
  docker volume rm -f "$name"
}

# With no engine there may be no registry either, so BASE is a root file system's tarball, which by
# default is made from this machine's apt sources.
buildah_build() {
  local tarball=${base:-$work/base.tar} file sources=()
  if [[ ! -e $tarball ]]; then
    for file in /etc/apt/sources.list /etc/apt/sources.list.d/debian.sources; do
      if [[ -s $file ]]; then sources+=("$file"); fi
    done
    mmdebstrap --quiet --variant=apt bookworm "$tarball" "${sources[@]}"
  fi
  buildah from --name "$name" scratch >/dev/null
  buildah add --quiet "$name" "$tarball" /
  buildah commit --quiet --rm "$name" engram-base >/dev/null
  buildah bud --format docker --pull-never --build-arg BASE=engram-base \
    -f docker/Dockerfile -t engram .
}

# These containers share the host's network, so the server takes a free port.
buildah_start() {
  mkdir -p "$work/volume"
  buildah from --pull-never --name "$name" engram >/dev/null
  buildah run -v "$work/volume:$home:U" -e ENGRAM_LISTEN=0.0.0.0:0 "$name" engram-entrypoint \
    >"$work/out" &
  server=$!
}

buildah_exec() {
  buildah run -v "$work/volume:$home" -e "ENGRAM_SERVER=127.0.0.1:$port" "$name" "$@"
}

# buildah would answer SIGTERM by killing, so the signal goes to the last of its descendants.
buildah_stop() {
  local process=$server child
  while child=$(pgrep -n -P "$process"); do process=$child; done
  kill "$process"
}

buildah_clean() { buildah rm "$name"; }

fail() {
  echo "image: $*" >&2
  exit 1
}

inside() { "${engine}_exec" "$@"; }

start() {
  : >"$work/out"
  "${engine}_start"
  for _ in {1..600}; do
    port=$(sed -n 's/^listening on .*://p' "$work/out")
    [[ -z $port ]] || return 0
    kill -0 "$server" || break
    sleep 0.1
  done
  fail "the server did not start"
}

stop() {
  "${engine}_stop"
  wait "$server" || fail "SIGTERM did not stop the server cleanly"
  server=
  if [[ $engine == buildah ]]; then buildah_clean >/dev/null; fi
}

clean() {
  set +e
  [[ -z ${server-} ]] || { "${engine}_stop" && wait "$server"; }
  "${engine}_clean"
  rm -r "$work"
}

trap 'clean &>/dev/null' EXIT
export BUILDAH_ISOLATION=chroot STORAGE_DRIVER=vfs
"${engine}_build"

start
token=$(inside cat $home/token)
[[ $(inside id -u) != 0 ]] || fail "it runs as root"
inside test -s /etc/ssl/certs/ca-certificates.crt || fail "it has no certificate authorities"
inside engram health
[[ $(inside env -u ENGRAM_TOKEN_FILE engram list 2>&1) == *"needs a token"* ]] ||
  fail "it serves a caller who has no token"
inside engram create check --key-bits 8
inside engram store check 10110010 --id kept
stop

start
[[ $(inside cat $home/token) == "$token" ]] || fail "the token changed"
[[ $(inside engram --json recall check '1011??11') == *'"id":"kept"'* ]] || fail "the item was lost"
stop
echo "image: engram is built, and keeps its data when its container is re-created"
