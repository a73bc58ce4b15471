"""Everything that touches NATS: the log, KV, the registry, blobs, Agent and Client."""
