"""The dashboard, and the HTTP API that it sits on."""
