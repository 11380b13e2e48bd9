"""What follows from the protos alone: field rules, periods, paths, overlays and a plan's tables."""
