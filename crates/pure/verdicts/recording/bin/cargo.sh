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
  # nextest takes exit code 0 for a pass, so only a test's output shows that it ran to its end.
  export NEXTEST_STATUS_LEVEL=skip NEXTEST_SUCCESS_OUTPUT=immediate NEXTEST_FAILURE_OUTPUT=final
  go_on=--no-fail-fast
  case " $* " in *fail-fast* | *" --max-fail"* | *" --nff "* | *" --ff "*) go_on= ;; esac
  previous=
  for word; do
    shift
    case $previous:$word in
      *:--status-level* | --status-level:*) ;;
      nextest:run | nextest:r) set -- "$@" "$word" ${go_on:+"$go_on"} ;;
      *) set -- "$@" "$word" ;;
    esac
    previous=$word
  done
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
