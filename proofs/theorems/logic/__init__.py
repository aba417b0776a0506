"""A small logic in the LCF style. Everything here is trusted, and the tactics and proofs outside it are not."""
