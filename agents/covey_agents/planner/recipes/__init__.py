"""Recipes: hierarchical task networks in YAML, which make a plan without a model."""
