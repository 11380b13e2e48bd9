"""Prices decisions that a user brings, or says which limits they break."""
