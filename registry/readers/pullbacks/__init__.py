"""Lumen profiles, from a pullback's images or from tables."""
