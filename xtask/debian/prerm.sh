#!/bin/sh
# Stops the service. Its data in /var/lib/hotpod is never removed.
set -eu
if [ "$1" = remove ] && [ -d /run/systemd/system ]; then
    systemctl disable --now hotpod.service
fi
