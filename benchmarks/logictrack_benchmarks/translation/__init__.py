"""`logictrack eval-translator`: the grammar and a translator, measured against gold logic."""
