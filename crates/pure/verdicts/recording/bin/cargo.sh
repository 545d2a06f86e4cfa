#!/bin/sh
# Runs cargo so that `cargo test` and nextest name every test, and go on after a failure.
# shellcheck source-path=SCRIPTDIR
. "${0%/*}/leave.sh"
reports=${LAUNCHPAD_REPORTS-}

task=
for word; do
  case $task:$word in
    :+* | :-*) ;;
    :*) task=$word ;;
    *:--no-run | *:--list | *:--help | *:-h | nextest:list | nextest:archive) task=other ;;
  esac
done
case $task in test | t | nextest) ;; *) reports= ;; esac
if [ -z "$reports" ]; then
  leave_path
  exec cargo "$@"
fi
leave
command -v cargo >/dev/null || exec cargo "$@"

if [ "$task" = nextest ]; then
  export NEXTEST_STATUS_LEVEL=skip
else
  export CARGO_TERM_QUIET=false
  is_added=
  for word; do
    shift
    case $is_added:$word in
      *:-q | *:--quiet | *:--no-fail-fast | *:--format=terse) ;;
      :test | :t) set -- "$@" "$word" --no-fail-fast; is_added=yes ;;
      *) set -- "$@" "$word" ;;
    esac
  done
fi
mktemp "$reports/launchpad-cargo-XXXXXX" >/dev/null
exec cargo "$@"
