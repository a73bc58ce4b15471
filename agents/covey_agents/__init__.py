"""The built-in agents, and the libraries that several of them share."""
