"""`logictrack eval-translator`: a translator and the guards, measured against gold logic."""
