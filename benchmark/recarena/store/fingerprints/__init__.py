"""Every fingerprint: of data, of code and of jobs."""
