"""Any model's free-form chain: split into claims with no model, then checked on the ledger."""
