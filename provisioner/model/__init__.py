"""The words that all the rest use: findings, fixes, and the kinds of settings."""
