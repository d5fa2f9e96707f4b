"""From any container to typed columns, labels and blocks of rows."""
