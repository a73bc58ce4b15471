"""What lies outside the repository: the web, GitHub and RAGFlow."""
