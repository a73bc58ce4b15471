"""The Model Context Protocol, both ways: Covey as a server, and servers as its agents."""
