#!/bin/sh
# The kernel belongs to the build machine, so this boot's lines are in a file.
cat /run/lab/kernel.log 2>/dev/null || true
