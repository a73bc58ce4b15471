"""Embeddings, and Qdrant to keep them. Models and stores are opened only in child processes."""
