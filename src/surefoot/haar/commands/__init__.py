"""The work of ``surefoot haar``: from files, through the public functions, to files."""
