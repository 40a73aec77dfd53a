"""Files in, validated records out. `study` is the entry.

The modules here read tables, `images` opens any format as frames, and each other package reads one kind of input.
"""
