"""Turns a goal into a plan, and judges whether the goal was met."""
