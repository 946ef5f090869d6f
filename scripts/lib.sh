# shellcheck shell=bash
# Set-up that the scripts share. Source it from the project's root.

CACHE="${XDG_CACHE_HOME:-$HOME/.cache}/dapr-redisstream"
export CCACHE_BASEDIR="$PWD" CCACHE_NOHASHDIR=1
unset PYTHONDONTWRITEBYTECODE # Or each Python process compiles every module again.

say() { printf '== %s\n' "$*" >&2; }
die() {
  say "$*"
  exit 1
}

# install_packages LIST...: installs what is missing from scripts/packages/LIST.txt.
install_packages() {
  local list package missing=() as_root=()
  if ! command -v dpkg-query >/dev/null; then
    say "This is not Debian or Ubuntu: install the equivalents of scripts/packages/*.txt yourself"
    return
  fi
  for list in "$@"; do
    while read -r package; do
      [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
        missing+=("$package")
    done <"scripts/packages/$list.txt"
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  say "Installing with apt: ${missing[*]}"
  say "Debian starts the service of any server among these. The tests use none: you may disable them"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# conda_tool NAME PACKAGE...: installs conda-forge packages into the cache, and prints their bin folder.
conda_tool() {
  if [[ ! -d $CACHE/$1/bin ]]; then
    command -v micromamba >/dev/null || die "micromamba is needed to get ${*:2} from conda-forge"
    say "Installing ${*:2} from conda-forge into $CACHE/$1"
    micromamba create -q -y -p "$CACHE/$1" --override-channels -c conda-forge "${@:2}" >&2 ||
      die "Cannot install ${*:2}"
  fi
  echo "$CACHE/$1/bin"
}

# From 1.21 on, Go fetches the toolchain that go.mod asks for.
find_go() {
  local minor
  minor=$(go env GOVERSION 2>/dev/null | cut -d. -f2) || true
  ((${minor:-0} >= 21)) && return
  command -v micromamba >/dev/null ||
    die "Go 1.21 or later is needed to build daprd. Install it as https://go.dev/doc/install says," \
      "put its bin folder on PATH, and run this again"
  PATH="$(conda_tool go go-nocgo):$PATH"
}

# go_in MODULE COMMAND ARGUMENT...: runs Go on tests/MODULE. The compiler is quicker with more memory
# and no debugging symbols, and the commands share their cache only if their flags agree.
go_in() { GOGC=400 go -C "tests/$1" "$2" -buildvcs=false -gcflags=all=-dwarf=false "${@:3}"; }

# go_program NAME MODULE COMMAND ARGUMENT...: builds $CACHE/NAME. Another checkout's tests may be
# starting that program, so it is replaced in one step.
go_program() {
  local draft=$CACHE/$1.$BASHPID
  go_in "$2" "$3" -o "$draft" "${@:4}" && mv "$draft" "$CACHE/$1"
}

# when_changed MODULE COMMAND...: runs the command unless it has succeeded on tests/MODULE as it is now.
when_changed() {
  local sources stamp=$CACHE/$1.stamp
  sources=$(find "tests/$1" -type f -print0 | sort -z | xargs -0 sha256sum | sha256sum)
  [[ $(cat "$stamp" 2>/dev/null) == "$sources" ]] && return
  "${@:2}"
  echo "$sources" >"$stamp"
}

# build_daprd NAME MODULE: with the version that a released daprd would give in its metadata.
build_daprd() {
  local version
  version=$(go -C "tests/$2" list -m -f '{{.Version}}' github.com/dapr/dapr)
  go_program "$1" "$2" build -ldflags "-X github.com/dapr/dapr/pkg/buildinfo.version=${version#v}" .
}

build_daprd_and_clients() {
  say "Building daprd and the native clients into $CACHE (about 5 minutes the first time)"
  build_daprd daprd sidecar
  go_program race sidecar build ./race
  go_program load sidecar build ./load
  go_program relay sidecar build ./relay
  go_program conformance sidecar test -vet=off -c .
}

build_parallel_daprd() {
  say "Building daprd 1.14 into $CACHE (about 3 minutes the first time)"
  build_daprd daprd-1.14 sidecar-1.14
}

install_python_packages() {
  export PYTHON="$CACHE/venv/bin/python"
  cmp -s tests/requirements.txt "$CACHE/venv/requirements.txt" && return
  say "Installing tests/requirements.txt into $CACHE/venv"
  python3 -m venv "$CACHE/venv"
  "$PYTHON" -m pip install -q --no-compile --disable-pip-version-check -r tests/requirements.txt
  cp tests/requirements.txt "$CACHE/venv/"
}

build_preset() {
  say "Building $1"
  cmake --preset "$1" --log-level=WARNING >/dev/null
  cmake --build --preset "$1" -j "$(nproc)"
}

# prepare_demo PRESET: installs and builds what the component and one daprd need, and exports BUILD,
# DAPR_REDISSTREAM, DAPRD and PYTHON. A DAPR_REDISSTREAM or a DAPRD that is already set is used as it is.
prepare_demo() {
  mkdir -p "$CACHE"
  find_go
  install_packages build test
  install_python_packages
  when_changed sidecar build_daprd_and_clients
  export BUILD="$PWD/build/$1" DAPRD="${DAPRD:-$CACHE/daprd}"
  [[ -n ${DAPR_REDISSTREAM:-} ]] || build_preset "$1"
  export DAPR_REDISSTREAM="${DAPR_REDISSTREAM:-$BUILD/dapr-redisstream}"
}

# prepare PRESET: the same, and also builds the second daprd that the tests use.
prepare() {
  prepare_demo "$1"
  when_changed sidecar-1.14 build_parallel_daprd
}
