"""Finds files in registries, and gets them into the store by digest."""
