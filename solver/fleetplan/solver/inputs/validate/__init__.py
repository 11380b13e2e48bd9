"""Finds every fault in a request, each with its field's path and a remedy."""
