#!/usr/bin/env bash
# The last step of action.yml. Its inputs come in variables, so that no shell reads them as code.
set -eo pipefail

read -ra arguments <<< "${ARGS//$'\n'/ }"
if [ -n "$BASELINE" ]; then arguments+=(--baseline "$BASELINE"); fi
arguments+=(--)
while read -r path; do
    if [ -n "$path" ]; then arguments+=("$path"); fi
done <<< "$PATHS"

if [ -n "$SARIF_FILE" ]; then
    # The run below gives the same status.
    "$CUDALINT" check --format sarif "${arguments[@]}" > "$SARIF_FILE" || true
fi
exec "$CUDALINT" check --format github "${arguments[@]}"
