"""Which clients are served, which connections are decrypted, and which certificates are accepted."""
