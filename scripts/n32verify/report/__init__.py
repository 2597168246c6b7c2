"""What people and programs read: terminal, HTML, JSON, JUnit and the dossier."""
