"""From sentences to formulas that passed the guards."""
