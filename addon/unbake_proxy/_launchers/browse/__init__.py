"""`unbake-proxy browse`: a proxy, and a browser whose profile alone trusts it."""
