"""The words that could stand at one place in a sentence."""
