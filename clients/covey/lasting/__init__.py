"""What a front end needs to serve for hours: a client that stays connected and up to date."""
