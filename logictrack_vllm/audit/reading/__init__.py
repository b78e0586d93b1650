"""Reading a problem from chat messages."""
