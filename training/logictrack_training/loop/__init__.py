"""Collect, build, train, evaluate and swap, against a live server."""
