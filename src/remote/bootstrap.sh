# shellcheck shell=sh disable=SC2154,SC3067  # $wish is set before this; every board's shell has -O
# What a board's shell reads first. It finds or takes the agent, and becomes it. The braces make the
# shell read all of it before it runs any, so that what follows on its input is for `read` and `dd`.
{
  say() { printf '\nweft:%s\n' "$*"; }

  in_memory() {
    while read -r _ point type _; do
      [ "$point" = "$1" ] && [ "$type" = tmpfs ] && return
    done </proc/mounts
    return 1
  }

  # Others may be able to write in the folder around it.
  is_ours() { [ -d "$1" ] && [ ! -L "$1" ] && [ -O "$1" ]; }

  become_agent() {
    say starting
    exec "$1/$kit/bin/weft-agent" session
  }

  # It may have no limit, or the board no df.
  has_room() {
    free=$(df -Pk "$1" 2>/dev/null | { read -r _; read -r _ total _ free _ && [ "$total" != 0 ] && echo "$free"; })
    [ "${free:-$kilobytes}" -ge "$kilobytes" ]
  }

  # A power cut may have shortened it.
  is_whole() { [ -x "$1" ] && [ $(($(wc -c <"$1"))) = "$bytes" ]; }

  # Sets $flaw unless it can hold the kit, and run programs.
  examine() {
    flaw='cannot be written'
    mkdir -m 711 "$1" 2>/dev/null
    is_ours "$1" || return
    flaw='is full'
    has_room "$1" || rm -rf "$1"/kit-*
    has_room "$1" && echo '#!/bin/sh' 2>/dev/null >"$1/probe$$" || return
    flaw='allows no programs'
    chmod 700 "$1/probe$$" && "$1/probe$$" 2>/dev/null && flaw=
    rm -f "$1/probe$$"
  }

  # dd counts reads, and one from a pipe may be short. So it is never asked for more than is to come.
  receive() {
    have=0
    while [ "$have" -lt "$bytes" ]; do
      dd bs=65536 count=$(((bytes - have + 65535) / 65536)) >>"$1" 2>/dev/null || return
      before=$have
      have=$(($(wc -c <"$1")))
      [ "$have" -gt "$before" ] || return
    done
  }

  say "machine $(uname -m)"
  read -r kit bytes kilobytes || exit

  # Memory first, to spare the flash.
  set -- /run /dev/shm /tmp /var/tmp "$HOME"
  if in_memory /tmp; then set -- /tmp /run /dev/shm /var/tmp "$HOME"; fi
  if [ -n "$wish" ]; then
    mkdir -p -- "$wish" 2>/dev/null
    case $wish in /*) set -- "$wish" ;; *) set -- "$PWD/$wish" ;; esac
  fi
  own=weft-agent-${USER:-$LOGNAME}
  for base; do
    if is_ours "$base/$own" && is_whole "$base/$own/$kit/bin/weft-agent"; then become_agent "$base/$own"; fi
  done

  flaws=
  for base; do
    examine "$base/$own"
    [ -z "$flaw" ] && break
    rmdir "$base/$own" 2>/dev/null
    flaws="$flaws${flaws:+, }$base $flaw"
  done
  if [ -n "$flaw" ]; then
    say "nowhere $flaws"
    exit
  fi

  agent=$base/$own/$kit/bin/weft-agent
  trap 'rm -f "$agent.$$"; exit' HUP PIPE TERM
  say upload
  if mkdir -p "${agent%/*}" && receive "$agent.$$" && chmod 755 "$agent.$$" && mv -f "$agent.$$" "$agent"; then
    trap - HUP PIPE TERM
    become_agent "$base/$own"
  fi
  rm -f "$agent.$$"
  say "nowhere $base is full"
  exit
}
