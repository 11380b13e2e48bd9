"""Tries a real server with kills, load and malformed requests, and times what it adds to a solve."""
