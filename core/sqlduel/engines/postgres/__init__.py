"""PostgreSQL: the source is only read, and witnesses live in schemas that are never committed."""
