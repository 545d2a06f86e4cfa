#!/bin/sh
# Installs launchpad in LAUNCHPAD_BIN (~/.local/bin) and the agent skill in LAUNCHPAD_HOME/skill.
# Nothing is installed unless every file has the hash that the site's manifest gives.
set -eu

site='{{site}}'
platform='{{platform}}'
cli='{{cli}}'
skill='{{skill}}'

fail() {
  echo "Error: $1" >&2
  exit 1
}

# fetch HASH PATH
fetch() {
  curl -fsSL --create-dirs -o "$staged/$2" "$site/$2" || fail "could not fetch $site/$2"
  [ "$(sha256sum <"$staged/$2")" = "$1  -" ] || fail "$2 does not have the manifest's hash. Nothing was installed."
}

# All in one function, so that a download that is cut off runs nothing.
main() {
  [ -n "$cli" ] || fail "no launchpad lies beside this site's server. Ask its operator, or build it with cargo."
  [ "$(uname -sm)" = "$platform" ] || fail "this site's launchpad is for $platform. Build it with cargo."
  bin=${LAUNCHPAD_BIN:-$HOME/.local/bin}
  home=${LAUNCHPAD_HOME:-$HOME/.launchpad}
  staged=$(mktemp -d)
  trap 'rm -rf "$staged"' EXIT
  fetch "$cli" bin/launchpad
  echo "$skill" | while read -r hash path; do fetch "$hash" "skill/$path"; done
  mkdir -p "$bin"
  (umask 077 && mkdir -p "$home")
  install -m 755 "$staged/bin/launchpad" "$bin/launchpad"
  cp -R "$staged/skill" "$home/"
  echo "Installed $bin/launchpad and $home/skill."
  case ":$PATH:" in *":$bin:"*) ;; *) echo "Add $bin to your PATH." ;; esac
  echo "Next: launchpad login --url $site"
}

main
