"""The commands and their options. The work is imported late, so that --help stays quick."""
