"""Finished chains of thought in any model's own words: read into claims, which are then checked."""
