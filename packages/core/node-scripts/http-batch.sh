#!/bin/bash
# Makes a run of API calls with one curl over one connection. A thousand nodes need two thousand ACL tokens.
# shellcheck disable=SC2153 # The names in capitals are set in task.sh.

# Whether the action at this index is a call that expects nothing, awaits nothing, and moves no file.
is_plain_call() {
  [[ ${FIELDS[$1]-} == http && -z ${FIELDS[$1 + 8]}${FIELDS[$1 + 10]}${FIELDS[$1 + 14]}${FIELDS[$1 + 15]} ]]
}

# Replies to up to 100 plain calls from this index on, as do_http would. Sets NEXT to the index after them.
call_in_batch() {
  local options=() discard=() file index=0 code reason
  NEXT=$1
  need curl curl
  while ((${#discard[@]} < 100)) && is_plain_call "$NEXT"; do
    file=$WORK/call.${#discard[@]}
    set -- "${FIELDS[@]:NEXT+2:8}"
    printf 'url = "%s"\n' "$2" >"$file.request"
    printf %s "$3" >"$file.headers"
    printf %s "$5" >"$file.input"
    : >"$file.output"
    options+=(--next --globoff --noproxy '*' --connect-timeout 5 --max-time 120 --write-out '%{http_code} %{errormsg}\n')
    options+=(--request "$1" --header "@$file.headers" --output "$file.output" --config "$file.request")
    if [[ -n $4 ]]; then options+=(--data-binary "@$file.input"); fi
    if [[ -n $6 ]]; then options+=(--cacert "$6"); fi
    discard+=("$8")
    NEXT=$((NEXT + 2 + FIELDS[NEXT + 1]))
  done
  curl -q --silent "${options[@]:1}" >"$WORK/statuses" || true
  for index in "${!discard[@]}"; do
    # A line is missing if curl gave up before it came to the call.
    if ! read -r code reason; then slurp "$WORK/log" && code=000 reason=$TEXT; fi
    slurp "$WORK/call.$index.output"
    if [[ -n $reason || $code == 000 ]]; then code=0 TEXT=$reason; fi
    if [[ -n ${discard[index]} && $code == 2?? ]]; then TEXT=; fi
    printf '%s\0' "$code" "$TEXT" >>"$WORK/reply"
  done <"$WORK/statuses"
}
