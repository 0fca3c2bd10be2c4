"""One module for each command of `switchfl`, with its `Options` and a `main(line: CommandLine[Options]) -> int`."""
