"""Arrays, tables and other libraries' containers as blocks of rows."""
