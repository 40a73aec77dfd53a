"""Statistics of held-out predictions.

Curves, areas and tests are written in numpy, since reading a result must not wait for scikit-learn or statsmodels
to import, and neither sums errors by patient. The tests hold them to those libraries and to R.
"""
