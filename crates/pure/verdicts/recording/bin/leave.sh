# shellcheck shell=sh
# Takes recording out of the environment, for the scripts beside this file.

# without VALUE PART SEPARATOR prints VALUE without PART.
without() {
  rest=$3$1$3
  case $rest in *"$3$2$3"*) rest=${rest%%"$3$2$3"*}$3${rest#*"$3$2$3"} ;; esac
  rest=${rest#"$3"}
  printf %s "${rest%"$3"}"
}

# Finds the real program from here on.
leave_path() {
  while :; do
    case :$PATH: in *":${0%/*}:"*) PATH=$(without "$PATH" "${0%/*}" :) ;; *) break ;; esac
  done
}

leave() {
  leave_path
  PYTHONPATH=$(without "${PYTHONPATH-}" "${LAUNCHPAD_ADDED_PYTHONPATH-}" :)
  NODE_OPTIONS=$(without "${NODE_OPTIONS-}" "${LAUNCHPAD_ADDED_NODE_OPTIONS-}" ' ')
  PYTEST_ADDOPTS=$(without "${PYTEST_ADDOPTS-}" "${LAUNCHPAD_ADDED_PYTEST_ADDOPTS-}" ' ')
  [ -n "$PYTHONPATH" ] || unset PYTHONPATH
  [ -n "$NODE_OPTIONS" ] || unset NODE_OPTIONS
  [ -n "$PYTEST_ADDOPTS" ] || unset PYTEST_ADDOPTS
  unset LAUNCHPAD_REPORTS
}
