"""What Covey knows about code: chunks, ranking and the graph."""
