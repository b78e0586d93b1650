"""The English that needs no model.

`lines`, `sentences`, `layout` and `questions` take a message apart. `tokens`, `phrases`, `clauses`,
`grammar` and `vocabulary` turn a plain sentence into a formula. `wording`, `readback` and
`phrasebook` go the other way.
"""
