"""Which URLs each public service is asked for, how politely, and where the replies are kept."""
