"""Results as web pages. Each is one file that opens from disk and asks no host for anything."""
