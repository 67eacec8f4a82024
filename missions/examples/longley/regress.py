"""Least squares on the Longley data in exact fractions, where floats would lose most digits."""

import csv
import json
from fractions import Fraction

Vector = list[Fraction]


def dot(left: Vector, right: Vector) -> Fraction:
    return sum((a * b for a, b in zip(left, right, strict=True)), Fraction(0))


def least_squares(columns: list[Vector], target: Vector) -> Vector:
    rows = [[dot(column, other) for other in (*columns, target)] for column in columns]
    for at in range(len(rows)):
        pivot = [value / rows[at][at] for value in rows[at]]
        rows = [[a - row[at] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows[at] = pivot
    return [row[-1] for row in rows]


def main() -> None:
    with open("longley.csv", newline="") as file:
        names, *records = csv.reader(file)
    target, *predictors = ([Fraction(cell) for cell in c] for c in zip(*records, strict=True))
    columns = [[Fraction(1)] * len(target), *predictors]
    fitted = least_squares(columns, target)

    with open("coefficients.json", "w") as file:
        json.dump(dict(zip(["intercept", *names[1:]], map(float, fitted), strict=True)), file)

    residuals = [y - dot(fitted, x) for y, *x in zip(target, *columns, strict=True)]
    centred = [y - sum(target, Fraction(0)) / len(target) for y in target]
    print("R-squared:", float(1 - dot(residuals, residuals) / dot(centred, centred)))


if __name__ == "__main__":
    main()
