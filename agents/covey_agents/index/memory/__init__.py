"""What Covey remembers about a repository."""
