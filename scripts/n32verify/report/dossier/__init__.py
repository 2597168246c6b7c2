"""The dossier: a document to cite, with all that a reader needs in order to check it."""
