"""Terms, steps, roles, properties and scenarios: frozen data, no I/O."""
