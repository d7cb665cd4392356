"""Render playbooks, run them through ansible-runner, and turn its events into results."""
