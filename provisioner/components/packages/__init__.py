"""The one package transaction that serves every other component."""
