# Makes a lab's machine of this process's own namespaces, in which nothing outside can be changed or reached. The
# folder that it starts in has the certificate, the driver's tool and the script to run. $1 is the binary.

set -eu
ip link set lo up
hostname gpu01
cp -a /etc etc
mount --bind etc /etc
for folder in /var/lib /var/log /var/mail /var/backups /usr/local/bin /home; do mount -t tmpfs -o mode=755 none $folder; done
echo '127.0.0.1 gpus.lab.example' > hosts && cat hosts > /etc/hosts
useradd --create-home --uid 2201 ada

export HOME=/home/root SSL_CERT_FILE=/etc/gridmatch/chain.pem PATH=/usr/local/bin:$PATH
mkdir -p /etc/gridmatch $HOME/.cargo/bin
install -m 644 chain.pem /etc/gridmatch
install -m 600 key.pem /etc/gridmatch
install book_and_wait.py /home/ada
strip -o $HOME/.cargo/bin/gridmatch "$1"
install $HOME/.cargo/bin/gridmatch /usr/local/bin

# No systemd runs here. It checks each unit, and this starts the unit's command with the unit's login and variables.
systemctl() {
  for name; do :; done
  case $name in *.timer) systemd-analyze verify --recursive-errors=no "/etc/systemd/system/$name"; return ;; esac
  unit=/etc/systemd/system/$name.service
  systemd-analyze verify --recursive-errors=no "$unit"
  if [ "$1" = restart ]; then
    kill "$(cat "$name.pid")"
    wait "$(cat "$name.pid")"
  fi
  value() { sed -n "s/^$1=//p" "$unit"; }
  variables="PATH=$PATH SSL_CERT_FILE=$SSL_CERT_FILE $(value Environment) $(value EnvironmentFile | xargs -r cat)"
  login=$(value User)
  command="setpriv --reuid ${login:-root} --regid ${login:-root} --init-groups env -i -C / $(echo $variables)"
  command="$command $(value ExecStart | sed 's/\$\$/$/g; s/%%/%/g')"
  if [ "$(value Type)" = oneshot ]; then
    eval "$command"
    return
  fi
  : > "$name.log"
  eval "exec $command" > "$name.log" 2>&1 &
  echo $! > "$name.pid"
  until grep -qi 'listening\|speaking for' "$name.log"; do
    kill -0 $! || { cat "$name.log" >&2; return 1; }
    sleep 0.1
  done
}

. ./script.sh
