#!/bin/sh
# Runs `loremesh` with the container's arguments. Containers that share a folder can also pair:
# one with LOREMESH_JOIN_AT asks there for a code, and the one with LOREMESH_INVITES answers.
set -eu
folder=${LOREMESH_PAIRING:-/pairing}
# Once this exists a node never asks again, so one that has left or was removed stays out.
paired=$LOREMESH_HOME/paired

answer_requests() {
    while sleep 1; do
        for request in "$folder"/*.request; do
            if [ -e "$request" ] && invitation=$(loremesh invite --json); then
                code=${request%.request}.code
                echo "$invitation" | sed 's/.*"code":"\([^"]*\)".*/\1/' >"$request"
                mv "$request" "$code"
            fi
        done
    done
}

join_the_mesh() {
    own=$folder/$(uname -n)
    until status=$(loremesh status --json 2>/dev/null); do sleep 1; done
    case $status in *'"peers":[]'*) ;; *) return ;; esac
    until
        rm -f "$own.code"
        touch "$own.request"
        until [ -e "$own.code" ]; do sleep 0.2; done
        code=$(cat "$own.code")
        rm "$own.code"
        loremesh join "$code" --at "$LOREMESH_JOIN_AT"
    do sleep 5; done
}

if [ "${1:-}" = up ]; then
    if [ -n "${LOREMESH_INVITES:-}" ]; then
        (umask 077; answer_requests) &
    elif [ -n "${LOREMESH_JOIN_AT:-}" ] && [ ! -e "$paired" ]; then
        (umask 077; join_the_mesh; touch "$paired") &
    fi
fi
exec loremesh "$@"
