"""The HTTP surface: the intake, reads, the hub and the browser page."""
