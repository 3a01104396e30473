# shellcheck shell=bash disable=SC2016  # await expands its condition each time
# What the scripts of the remote tests begin with, in their own network namespace.
set -eo pipefail
shopt -s inherit_errexit
ip link set lo up
remote=(weft remote board --ssh-option "-F $PWD/ssh_config" --workdir "$PWD")
remote() { "${remote[@]}" "$@"; }
on_board() { ssh -F ssh_config -o LogLevel=error root@board "$@"; }

# start_board SERVER
start_board() {
  unshare --mount "$(dirname "${BASH_SOURCE[0]}")/start-board" "$1" "$SSHD_DIR" &
  board=$!
  trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT
  await '[[ -n $(ss -Hltn) ]]'
}

# The status and the message of a remote that fails. A slow upload would show its progress too.
refusal() {
  local status=0
  "$@" 2>refusal || status=$?
  echo "$status $(sed '/^weft: uploading the agent/d' refusal)"
}

# The pids and names of what runs there, besides the ssh server.
board_processes() {
  local process
  for process in /proc/[0-9]*; do
    [[ $process/ns/mnt -ef /proc/$board/ns/mnt ]] || continue
    echo "${process#/proc/} $(cat "$process/comm" 2>/dev/null)"
  done | grep -vE ' (sshd|dropbear|start-board|bash|)$' || true
}
# The agent's two processes. Their pids say nothing of their order, since pids wrap.
board_agents() { board_processes | awk '$2 == "weft-agent" { print $1 }' | paste -sd ,; }
board_recorder() { pgrep -x -P "$(board_agents)" weft-agent; }
board_session() { ps -o ppid= -p "$(board_recorder)"; }


# Likewise its files, besides the agent's kit.
board_files() {
  find "/proc/$board/root"/{run,dev/shm} -mindepth 1 -maxdepth 1 -printf '%f\n' |
    grep -vE '^(weft-agent-root|sshd|dropbear.pid|mount)$' || true
}

await_clean_board() { await '[[ -z $(board_processes; board_files) ]]'; }
