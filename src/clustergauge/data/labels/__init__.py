"""Labels of any type as integer codes, and the handling of the noise label."""
