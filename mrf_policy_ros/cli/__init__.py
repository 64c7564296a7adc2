"""The `mrf-policy` command, one module a subcommand."""
