"""Changes in the warehouse that break or alter a query while the LookML stays as it is."""
