"""How the memory of a GPU that is coherent with a Grace processor is managed."""
