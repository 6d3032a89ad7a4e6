"""SQLite: the source is opened read-only, and witnesses live in memory."""
