"""Files and commands on a snapshot."""
