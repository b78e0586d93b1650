"""LogicTrack: a model's reasoning, checked by Z3 while it is written."""
