"""The subcommands of `logictrack train` that make a reasoner. Each imports what is slow late."""
