"""One module for each subcommand of `switchfl`, with a `main(arguments) -> int`."""
