"""Formulas and the solver. No model is involved here."""
