"""From a problem and a model's steps to verdicts and a trace."""
