"""`logictrack bench`: speed under load, with accuracy beside it. `docs/bench.md` has the rules."""
