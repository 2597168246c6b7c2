"""ProVerif, Tamarin and the embedded search, behind one small interface."""
