"""Talk to the cluster through kubectl and helm, and read what it has."""
