"""What `init` writes under [logs] for an export."""
