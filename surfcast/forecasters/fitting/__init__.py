"""Fitting the built-in programs' coefficients on the development rows.

Each fitted program has a module of its name here, with a function `fit(development, submission)`.
"""
