"""Questions about recorded grades. The answers are computed in sql/analysis."""
