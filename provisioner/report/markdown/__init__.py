"""`plan --markdown` and `check --markdown`: a summary for a pull request or a ticket."""
