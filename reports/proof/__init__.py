"""A written proof, made by going through a certificate with the checker."""
