"""Plans and catalogs as plain text, 100 columns wide."""
