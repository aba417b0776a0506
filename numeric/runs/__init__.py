"""The one loop over rounds, for batch and live use, with its accounts and guarantees."""
