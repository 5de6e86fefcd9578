#!/bin/sh
# Runs `loremesh @command@` on this workspace. The node keeps the next two lines current.
python=@python@
home=@home@
script=$0
[ -L "$script" ] && script=$(readlink -f "$script")
case $script in */*) workspace=${script%/*}/.. ;; *) workspace=.. ;; esac
if [ -x "$python" ]; then
    "$python" -EP -m @launch@
else
    loremesh @command@ --workspace "$workspace" "$@"
fi
