"""The workspace in a browser: pages that are rendered here, and that act only through the Api's RPCs."""
