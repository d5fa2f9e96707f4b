"""Every kind of distance behind one interface: pack rows, then ask for tiles or for sums."""
