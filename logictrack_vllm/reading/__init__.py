"""From messages to a problem with formulas.

`messages` finds the sentences and the question, with no model, and `triage` decides whether they
are a problem at all. `formulas` then reads them: plain sentences through `plainly`, and any other
text as a whole, through `reader`. `translator` reads later sentences in the same symbols. `opinion`
answers the text with no formula, and `calibration` records how often the two are wrong together.
"""
