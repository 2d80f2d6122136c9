"""What a field's value means: types, filters, order and facets."""
