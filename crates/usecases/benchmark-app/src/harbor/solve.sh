#!/bin/bash
# Applies the real fix.
set -eu
cd /app
git apply --whitespace=nowarn /solution/fix.patch
