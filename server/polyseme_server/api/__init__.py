"""What each call means: a message in, a message out."""
