#!/bin/sh
# Runs `loremesh @command@` on this workspace. The node keeps the next two lines current.
python=@python@
home=@home@
case $0 in */*) workspace=${0%/*}/.. ;; *) workspace=.. ;; esac
if [ -x "$python" ]; then
    "$python" -EP -m @launch@
else
    loremesh @command@ --workspace "$workspace" "$@"
fi
