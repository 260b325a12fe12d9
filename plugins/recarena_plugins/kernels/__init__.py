"""Loops over sparse rows that NumPy cannot express, compiled by Numba."""
