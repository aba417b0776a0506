"""Text, JSON, LaTeX, HTML and plots."""
