#!/bin/sh
# Runs the command $1, and leaves in the reports' folder all that it printed, where it ran, and
# copies of the reports that it wrote in the project.
folder=$LAUNCHPAD_REPORTS
mkdir -p "$folder"
pwd >"$folder/root"

reports() {
  find . \( -name node_modules -o -name .git -o -name .venv \) -prune -o \
    -type f \( -name '*.xml' -o -name '*.tap' \) -exec stat -c '%y %n' {} + 2>/dev/null
}
reports >"$folder/before"

# A server that the command leaves running keeps the pipe open, so a line marks the end.
end="launchpad: the end of command $$"
{
  /bin/sh -c "$1"
  echo $? >"$folder/code"
  printf '\n%s\n' "$end"
} 2>&1 | LC_ALL=C sed -n -e "/^$end\$/q" -e "w $folder/output" -e 'w /dev/stderr'
read -r code <"$folder/code"

echo none >>"$folder/before"
reports | grep -vxFf "$folder/before" | cut -d ' ' -f 4- | {
  count=0
  while IFS= read -r file; do
    count=$((count + 1))
    cp "$file" "$folder/project-$count.${file##*.}"
  done
}
rm -f "$folder/before" "$folder/code"
exit "${code:-1}"
