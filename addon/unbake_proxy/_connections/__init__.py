"""Which connections are decrypted, and which certificates are accepted."""
