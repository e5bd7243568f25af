"""The ZIP, date and age clauses of HIPAA's Safe Harbor."""
