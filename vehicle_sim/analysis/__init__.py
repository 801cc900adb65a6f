"""Linear handling, and linear models of any vehicle."""
