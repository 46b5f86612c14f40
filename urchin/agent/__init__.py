"""The reflection agent."""
