"""Web archives: reading, reporting and correcting, on one core or many. Needs the warc extra."""
