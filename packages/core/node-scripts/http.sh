#!/bin/bash
# Calls an API of this node or of its cluster, and so never through the proxy.
# shellcheck disable=SC2153 # The names in capitals are set in task.sh.

# Whether the last answer has one of these statuses, and this text so many times.
answer_fits() {
  local statuses=$1 text=$2 times=$3 found
  [[ " $statuses " == *" $STATUS "* && $OUTPUT == *"$text"* ]] || return
  if ((times <= 1)); then return 0; fi
  printf '%s\n' "$text" >"$WORK/pattern"
  mapfile found < <(grep -aoFf "$WORK/pattern" "$WORK/output")
  ((${#found[@]} >= times))
}

do_http() {
  local method=$1 url=$2 headers=$3 has_body=$4 body=$5 ca=$6 expected=$7 discard=$8
  local awaited=$9 text=${10} times=${11} deadline=$((SECONDS + ${12})) tries=0 limit=120
  local body_file=${13-} save_to=${14-} output=$WORK/output
  need curl curl
  # Only the names of files are arguments: the URL, the headers and the body may all hold secrets.
  printf 'url = "%s"\n' "$url" >"$WORK/request"
  printf %s "$headers" >"$WORK/headers"
  printf %s "$body" >"$WORK/input"
  if [[ -n $body_file$save_to ]]; then limit=880; fi
  if [[ -n $save_to ]]; then output=$save_to.$$ && STALE+=("$output") && make_private "$output"; fi
  local options=(--config "$WORK/request" --request "$method" --header "@$WORK/headers" --output "$output")
  if [[ -n $body_file ]]; then options+=(--upload-file "$body_file"); fi
  if [[ -n $has_body ]]; then options+=(--data-binary "@$WORK/input"); fi
  if [[ -n $ca ]]; then options+=(--cacert "$ca"); fi

  while true; do
    : >"$WORK/output"
    : >"$WORK/log"
    if [[ -n $awaited ]]; then limit=$((deadline - SECONDS < 10 ? 10 : deadline - SECONDS)); fi
    STATUS=$(curl -q --silent --show-error --globoff --noproxy '*' --connect-timeout 5 --max-time "$limit" \
      --write-out '%{http_code}' "${options[@]}") || STATUS=0
    if [[ -n $save_to && $STATUS != 2?? ]]; then head -c 4000 "$output" >"$WORK/output" && : >"$output"; fi
    # With no answer, the output is curl's reason.
    if ((STATUS == 0)); then slurp "$WORK/log"; else slurp "$WORK/output"; fi
    OUTPUT=$TEXT
    if [[ -z $awaited ]] || answer_fits "$awaited" "$text" "$times" || ((SECONDS > deadline)); then break; fi
    if ((++tries < 10)); then pause 0.1; elif ((tries < 60)); then pause 0.25; else pause 1; fi
  done

  if [[ -n $save_to && $STATUS == 2?? ]]; then mv -fT "$output" "$save_to"; fi
  if [[ -n $expected && " $expected " != *" $STATUS "* ]]; then
    ((STATUS != 0)) || fail HTTP_FAILED "$method ${url%%\?*} got no answer."
    # A successful answer may hold a secret, and a failure's log is stored.
    if [[ $STATUS != 2?? ]]; then printf %s "$OUTPUT"; fi
    fail HTTP_FAILED "$method ${url%%\?*} answered $STATUS."
  fi
  if [[ -n $discard && $STATUS == 2?? ]]; then OUTPUT=; fi
}
