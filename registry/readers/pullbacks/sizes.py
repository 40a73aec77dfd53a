"""A lumen's size, however a table states it."""

import numpy as np
import polars as pl


def to_radius_mm(sizes: pl.Series, field: str) -> pl.Series:
    """From a column of one of `fields.LUMEN_SIZES`.

    >>> to_radius_mm(pl.Series([4 * np.pi]), "lumen_area_mm2").to_list()
    [2.0]
    """
    if field == "lumen_area_mm2":
        return (sizes.clip(0) / np.pi).sqrt()
    return sizes / 2 if field == "diameter_mm" else sizes
