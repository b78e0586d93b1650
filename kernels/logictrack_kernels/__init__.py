"""The logits hook, which steers a retry away from the steps that were refuted."""
