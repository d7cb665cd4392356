"""Unattended repairs, and the timer that runs them."""
