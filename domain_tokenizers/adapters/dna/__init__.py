"""DNA and RNA."""
