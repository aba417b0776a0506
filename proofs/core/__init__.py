"""The trusted core: it checks evidence, and never imports the search that finds it."""
