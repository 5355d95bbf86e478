#!/bin/busybox sh
# shellcheck shell=sh disable=SC2154 # the kernel's command line sets $key
# The guest's first process. All that it writes is in memory.
/bin/busybox mkdir -p /proc /sys /dev /tmp /data /etc/dropbear /system/bin /root
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir /dev/pts
mount -t devpts devpts /dev/pts
mount -t tmpfs -o size=1g tmpfs /data
chmod 755 /
chmod 1777 /tmp

for module in /modules/*; do [ ! -s "$module" ] || insmod "$module"; done
ip link set lo up
ip link set eth0 up
ip address add 10.0.2.15/24 dev eth0

cat >/etc/passwd <<'TEXT'
root:*:0:0::/root:/bin/ash
user:*:1000:1000::/data/a user's home:/bin/ash
shell:*:2000:2000::/:/bin/ash
TEXT
printf '%s\n' root:x:0: user:x:1000: shell:x:2000: >/etc/group
echo /bin/ash >/etc/shells
for home in /root "/data/a user's home"; do
  mkdir -p "$home/.ssh"
  echo "ssh-ed25519 $key" >"$home/.ssh/authorized_keys"
done
chown -R 1000:1000 "/data/a user's home"
dropbear -R -s

# As on Android: mksh, toybox alone on the path, and one folder to write in.
ln -sf mksh /bin/sh
ln -s /bin/mksh /system/bin/sh
for tool in $(toybox); do ln -s "$(which toybox)" "/system/bin/$tool" 2>/dev/null; done
mkdir -p /data/local/tmp
chown 2000:2000 /data/local/tmp
su shell -c 'PATH=/system/bin exec /usr/lib/android-sdk/platform-tools/adbd' &

echo "The guest is up."
while :; do sleep 3600; done
