"""Sets up a bus that many machines share: server config, certificates and credentials."""
