#!/bin/sh
# Runs go so that `go test` names every test in a report, and prints about what it would have.
# shellcheck source-path=SCRIPTDIR
. "${0%/*}/leave.sh"
reports=${LAUNCHPAD_REPORTS-}

case ${1-}:${3-} in test:* | -C:test | -C=*) ;; *) reports= ;; esac
case " $* " in *" -c "* | *" -list"* | *" -n "* | *" -h "*) reports= ;; *" test "*) ;; *) reports= ;; esac
if [ -z "$reports" ]; then
  leave_path
  exec go "$@"
fi
leave
command -v go >/dev/null || exec go "$@"

# Since Go 1.20 this value marks the runner's own lines, which sets them apart from a test's prints.
verbose=-v=test2json
kind=go-marked
case $(GOTOOLCHAIN=local go version) in *" go1."?[.\ ]* | *" go1.1"?[.\ ]*) verbose=-v kind=go-plain ;; esac
case " $* ${GOFLAGS-} " in *" -json "* | *" --json "* | *" -json=true "*) kind=go-json ;; esac

mark=$(printf '\026')
hidden="^$mark *\(=== \|--- PASS\|PASS$\|--- SKIP\)"
if [ $kind != go-json ]; then
  place=before
  for word; do
    shift
    # The flag goes after `test`, and after a `-C DIR` there, which has to come first.
    case $place:$word in
      before:test) place=next ;;
      next:-C) place=folder ;;
      folder:* | next:-C=*) place=next ;;
      next:*) set -- "$@" "$verbose"; place=after ;;
    esac
    case $word in
      -v | --v | -v=* | -test.v | -test.v=*) hidden="^$mark=== NAME" ;;
      *) set -- "$@" "$word" ;;
    esac
  done
  [ $place = after ] || set -- "$@" "$verbose"
fi

report=$(mktemp "$reports/launchpad-$kind-XXXXXX")
{ go "$@"; echo $? >"$report.code"; } | tee "$report" | grep -av --line-buffered "$hidden" | tr -d '\016\017\026'
read -r code <"$report.code"
rm "$report.code"
exit "${code:-1}"
