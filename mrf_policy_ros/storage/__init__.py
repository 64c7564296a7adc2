"""The saved-file format, YAML and atomic writes."""
