"""Learning from ranked samples: best-of-n examples, best-against-worst pairs, and DPO."""
