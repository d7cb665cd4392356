#!/bin/sh
# Prints what kernel_log.py wrote. Every line there is the kernel's, so --kernel leaves out none.
log=/run/lab/kernel.log
stamps=yes
for option; do
    case $option in
        -t | --notime) stamps=no ;;
        -k | --kernel) ;;
        *)
            echo "dmesg: the lab's dmesg knows only --notime and --kernel, not '$option'" >&2
            exit 1
            ;;
    esac
done
[ $stamps = no ] || exec cat $log
# A message's further lines lose the indent that stood for its stamp.
exec awk '/^\[/ { width = index($0, "] ") + 1 } { print substr($0, width + 1) }' $log
