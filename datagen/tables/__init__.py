"""Tables as people keep them: CSV, TSV, Parquet and Excel, in many spellings."""
