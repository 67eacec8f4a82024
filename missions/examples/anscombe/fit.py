"""Fits a line to Anscombe's first data set. Broken on purpose: Python 3.8 removed time.clock."""

import statistics
import time

now = time.clock  # type: ignore[attr-defined]

X = [10, 8, 13, 9, 11, 14, 6, 4, 12, 7, 5]
Y = [8.04, 6.95, 7.58, 8.81, 8.33, 9.96, 7.24, 4.26, 10.84, 4.82, 5.68]

began = now()
print("Slope:", statistics.linear_regression(X, Y).slope)
print("R-squared:", statistics.correlation(X, Y) ** 2)
print("Seconds:", now() - began)
