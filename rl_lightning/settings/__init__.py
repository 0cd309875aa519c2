"""Declaring, reading and checking settings. Nothing here imports torch."""
