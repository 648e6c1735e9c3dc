"""Finding a source by its name, downloading it, and turning its bytes into lines."""
