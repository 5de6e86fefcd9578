"""Packs history for peers and takes in theirs. It touches neither the folder nor the network.

`node.mesh.sync` carries a save from `send` to the peer's `receive`, which adds it to `history`.
"""
