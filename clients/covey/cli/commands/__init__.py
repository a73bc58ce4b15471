"""One module a command. Its docstring is the line in `covey --help`."""
