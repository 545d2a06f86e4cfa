#!/bin/sh
# Makes the service's user. The service stays off until it is enabled, and a running one restarts.
set -eu
[ "$1" = configure ] || exit 0
getent passwd hotpod >/dev/null || useradd --system --home-dir /var/lib/hotpod --shell /usr/sbin/nologin hotpod
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload
    systemctl try-restart hotpod.service
fi
