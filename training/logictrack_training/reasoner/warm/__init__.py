"""The warm start: generated problems, with proofs that no model wrote."""
