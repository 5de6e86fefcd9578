"""One module per command, imported only when it runs.

A module's docstring is its help: a summary line, then detail and examples. It defines
`run(home, args) -> int`, and `add_arguments(parser)` if it takes any.
"""
