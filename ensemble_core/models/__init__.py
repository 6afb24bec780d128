"""Model families. Each fits with a library and keeps the result as plain arrays."""
