"""Parse, hold and build rules. This layer proposes; `proofs` disposes."""
