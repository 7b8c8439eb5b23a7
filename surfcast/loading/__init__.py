"""Filling an archive, and taking development data out of it."""
