"""Chat models: profiles, providers and their replies."""
