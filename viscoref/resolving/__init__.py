"""A dialog in, a resolution out: windows, links, names, boxes and rewriting."""
