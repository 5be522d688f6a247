"""Reading HTML, which EPUB and Markdown use too."""
