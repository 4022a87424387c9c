"""A tracked test for people and for other programs: the report, movies and tables."""
