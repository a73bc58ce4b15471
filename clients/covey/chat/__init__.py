"""The terminal chat: each message is a goal that follows the one before it."""
