"""Labels of any kind as integer codes, with their noise told apart."""
