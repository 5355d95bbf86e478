# shellcheck shell=bash
# Shows how far long work has come: as a bar with an estimate on a terminal, and as plain lines elsewhere.

# Between two plain lines.
quiet_seconds=30

minutes() { if (($1 >= 90)); then echo "$((($1 + 30) / 60)) min"; else echo "$1 s"; fi; }

# show_progress LABEL DONE TOTAL SECONDS: the rest is taken to go as fast as what was done in those seconds.
show_progress() {
  local left="it takes longer than usual" filled=$(($2 < $3 ? 20 * $2 / $3 : 19)) bar='####################'
  (($2 >= $3)) || left="about $(minutes $(($4 * ($3 - $2) / ($2 > 0 ? $2 : 1)))) left"
  (($2 > 0)) || left=starting
  if [ -t 2 ]; then
    printf '\r\033[K[%-20s] %s: %s' "${bar:0:filled}" "$1" "$left" >&2
  elif ((SECONDS - ${last_said:-0} >= quiet_seconds)); then
    last_said=$SECONDS
    say "$1: $left"
  fi
}

clear_progress() { [ ! -t 2 ] || printf '\r\033[K' >&2; }

# usually PROCESSOR_SECONDS LABEL COMMAND...: runs a command that uses every core, and from cold takes about so long.
usually() {
  local usual=$(($1 / $(nproc) + 5)) started=$SECONDS last_said=$SECONDS ticker status=0
  (while sleep 1 && kill -0 $$ 2>/dev/null; do
    show_progress "$2" $((SECONDS - started)) $usual $((SECONDS - started))
  done) >/dev/null &
  ticker=$!
  "${@:3}" || status=$?
  kill $ticker 2>/dev/null || true
  wait $ticker 2>/dev/null || true
  clear_progress
  return $status
}

# count_objects LABEL: follows a makefile's lines of "compiled DONE TOTAL", and passes any others on.
# While cargo runs beside it, the terminal's one line is cargo's.
count_objects() {
  local line finished total first='' started=$SECONDS last_said=$SECONDS
  while IFS= read -r line; do
    if [[ $line =~ ^compiled\ ([0-9]+)\ ([0-9]+)$ ]]; then
      finished=${BASH_REMATCH[1]} total=${BASH_REMATCH[2]}
      : "${first:=$((finished - 1))}"
      [[ -t 2 && -e ${cargo_is_running:-} ]] ||
        show_progress "$1, $finished of $total files" $((finished - first)) $((total - first)) $((SECONDS - started))
    else
      echo "$line" >&2
    fi
  done
  clear_progress
}
