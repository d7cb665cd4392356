"""Module signing, and the enrollment of keys."""
