"""The private stack that runs on one machine."""
