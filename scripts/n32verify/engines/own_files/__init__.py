"""Users' own `.pv` and `.spthy` files: what they ask, and what a prover answered."""
