"""Where files are, and how they are opened: on disk, or under a URI."""
