"""What lookgen keeps in base/ beside the LookML: each file's record, and the ledger."""
