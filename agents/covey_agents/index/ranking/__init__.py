"""Ranking: a query to signals, and signals to scores."""
