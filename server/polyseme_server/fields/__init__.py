"""What a field's value means, for entries and documents alike. Nothing here reads or writes."""
