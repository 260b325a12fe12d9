"""From files and downloads to a dataset."""
