"""Signed commits, their edits, and the notes that these settle into.

A save made here enters by `author` and leaves by `exchange`. A peer's enters by `commits`, and
`heads` settles it into a note that is due, for `apply` to write.
"""
