"""`release`: give nodes back."""
