"""Rule sets: a policy translated once, reviewed by a person, and asked many questions."""
