"""Proof actions made from gold chains, whole and damaged, to test the checks by."""
