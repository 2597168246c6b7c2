"""What follows from the verdicts: the ledger of published claims, and the decision table."""
