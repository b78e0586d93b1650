"""The view of a trace in a browser: the live page, and the report that needs no server."""
