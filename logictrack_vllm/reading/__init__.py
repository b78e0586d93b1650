"""Reading a problem from chat messages.

`reader` is the way in. A message is cut into `lines`, `sentences` and `pieces`, which `turns`
sorts by role. A `draft` gathers the turns, reads their `questions`, and resolves `pronouns` last.
"""
