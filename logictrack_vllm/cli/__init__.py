"""The `logictrack` command."""
