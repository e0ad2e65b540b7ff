# Reads a line with a script's length and its task's id, and then the script, and runs that beside a watchdog. The
# watchdog reads signal names from the same input, and kills the task when the input is closed. A signal goes to the
# whole process group, or to the script alone if a second word follows its name.
read -r length task && script=$(dd bs=1 count="$length" 2>/dev/null) || exit
exec 3<&0 </dev/null
( (
  trap '' HUP INT TERM TSTP USR1 USR2
  # A process may leave the group, as `timeout` does, but it keeps the task's id in its environment.
  members() { grep -lszxF "GRIDMATCH_TASK=$task" /proc/[0-9]*/environ | cut -d/ -f3; }
  group_of() { read -r line <"/proc/$1/stat" && set -- ${line##*) } && echo "$3"; }
  strays() { for pid in $(members); do [ "$(group_of "$pid")" = "$(group_of self)" ] || echo "$pid"; done; }
  while read -r signal alone <&3; do
    if [ "$alone" ]; then kill -s "$signal" $$; else kill -s "$signal" 0; fi
    case $signal in
      TSTP) sleep 1; kill -s STOP $(members) ;;
      CONT) kill -s CONT $(strays) ;;
    esac
  done
  kill -s TERM 0 $(strays)
  kill -s CONT 0 $(strays)
  sleep 2
  kill -s KILL $(strays) 0
) & )
exec 3<&-
export GRIDMATCH_TASK="$task"
eval "$script"
