"""`logictrack eval-audit`: the audit of chains that other models wrote."""
