"""One reader per workspace file.

A reader takes the lines that `text.split_lines` gives. Positions (`start`, `end`) index that list,
so a writer can splice it and keep every other byte.
"""
