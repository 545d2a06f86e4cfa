#!/bin/bash
# Lays the tests over the agent's work, runs the project's check, and writes Harbor's reward.
set -eu
echo 0 > /logs/verifier/reward.txt
cd /app
xargs --null --no-run-if-empty rm -rf -- < /tests/removed
tar --extract --no-same-owner --touch --file /tests/files.tar
# A Rust source file's hidden tests go after whatever the agent left in it.
while IFS= read -r -d '' file; do
  cat "/tests/inline/$file" >> "$file"
done < /tests/inline-files
if sh /tests/check.sh; then
  echo 1 > /logs/verifier/reward.txt
fi
