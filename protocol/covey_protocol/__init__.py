"""The wire contract: messages, subjects, plans and goal state. Performs no I/O."""
