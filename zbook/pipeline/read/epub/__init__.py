"""Reading EPUB."""
