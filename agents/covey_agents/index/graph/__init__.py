"""The code graph. Nothing is stored: a question parses the files that mention its name."""
