#!/bin/sh
# Stands in for the adb of old devices, on this machine: it merges the streams, ends lines with \r\r\n,
# takes 4 KB of command, and always exits with 0. The file `devices` beside it is its listing.
if [ "$1" = devices ]; then
  echo 'List of devices attached'
  exec cat "$(dirname "$0")/devices"
fi
case $3 in
shell)
  [ ${#4} -lt 4096 ] || exit 0
  sh -c "$4" 2>&1 | sed -u 's/$/\r\r/'
  ;;
push) exec cp -R "$4" "$5" ;;
pull) exec cp "$4" "$5" ;;
esac
exit 0
