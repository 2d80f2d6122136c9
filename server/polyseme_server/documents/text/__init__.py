"""Text → terms, in any language."""
