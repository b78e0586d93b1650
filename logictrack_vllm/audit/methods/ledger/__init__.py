"""Method `ledger`: translate the premises once, then each conclusion, and ask the solver."""
