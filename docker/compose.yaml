# Three paired nodes: docker compose -f docker/compose.yaml up --build
x-node: &node
  build:
    context: ..
    dockerfile: docker/Dockerfile
  restart: unless-stopped
  read_only: true
  tmpfs: ["/tmp"]
  cap_drop: ["ALL"]
  security_opt: ["no-new-privileges:true"]

services:
  desk:
    <<: *node
    hostname: desk
    command: ["up", "--peer", "laptop", "--peer", "pi"]
    environment: ["LOREMESH_INVITES=1"]
    volumes: ["desk:/data", "pairing:/pairing"]
  laptop:
    <<: *node
    hostname: laptop
    command: ["up", "--peer", "desk", "--peer", "pi"]
    environment: ["LOREMESH_JOIN_AT=desk"]
    volumes: ["laptop:/data", "pairing:/pairing"]
  pi:
    <<: *node
    hostname: pi
    command: ["up", "--peer", "desk", "--peer", "laptop"]
    environment: ["LOREMESH_JOIN_AT=desk"]
    volumes: ["pi:/data", "pairing:/pairing"]

volumes:
  desk:
  laptop:
  pi:
  pairing:
