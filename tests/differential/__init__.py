"""Random queries, answered by tenon and by PostgreSQL. See docs/testing.md."""
