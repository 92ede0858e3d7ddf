"""What the manifest, the lock and the host say. Nothing here acts."""
