"""From a command's options and a book's file to a stored job."""
