"""Why do customers leave, and how sure is that? The table has text, numbers and gaps."""

import numpy as np
import pandas as pd

from skmi import GreedyCMISelector

# Simulated customers, who leave according to their plan, their age and their calls for help.
rng, n = np.random.default_rng(0), 3000
X = pd.DataFrame({"plan": rng.choice(["basic", "plus"], n), "age": rng.integers(18, 80, n)})
X = X.assign(city=rng.choice(["Leeds", "Lyon", None], n), calls=rng.poisson(2, n))
X["minutes_on_hold"] = X["calls"] * rng.gamma(4, 2, n)
left = (X["plan"] == "basic") + 0.6 * X["calls"] - 0.04 * X["age"] + rng.logistic(size=n) > 0

summary = pd.DataFrame(GreedyCMISelector().fit(X, left).summary()).fillna("")
shown = summary[["feature", "entropy_share", "pvalue", "status", "redundant_with"]]
print(shown.to_string(index=False, float_format="{:.2g}".format))
