"""The little English that needs no model: lines, sentences and the order of a question."""
