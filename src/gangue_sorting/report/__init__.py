"""What a ledger says about a shift or any other period."""
