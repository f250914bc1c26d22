"""A table of text, numbers and gaps, in a Pipeline whose selector is tuned without leakage."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from skmi import GreedyCMISelector

# Simulated customers, who leave according to their plan, their age and their calls for help.
rng, n = np.random.default_rng(0), 3000
X = pd.DataFrame(
    {
        "plan": rng.choice(["basic", "plus", "family"], n),
        "city": rng.choice(["Leeds", "Lyon", "Porto", None], n),
        "age": rng.integers(18, 80, n).astype(float),
        "calls": rng.poisson(2, n),
        "spend": rng.lognormal(3, 1, n),
        "newsletter": rng.random(n) < 0.3,
    }
)
X["minutes_on_hold"] = X["calls"] * rng.gamma(4, 2, n)
risk = 1.2 * (X["plan"] == "basic") + 0.6 * X["calls"] - 0.04 * X["age"]
y = np.where(risk + rng.logistic(size=n) > 0, "left", "stayed")
X.loc[rng.random(n) < 0.1, "age"] = np.nan

# Select first, on the raw columns. Encode only what is kept, and so choose columns by type.
encode = make_column_transformer(
    (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
    remainder=make_pipeline(SimpleImputer(), StandardScaler()),
)
select = GreedyCMISelector().set_output(transform="pandas")
pipeline = Pipeline([("select", select), ("encode", encode), ("model", LogisticRegression())])
search = GridSearchCV(pipeline, {"select__n_features_to_select": [1, 2, "auto"]}, scoring="roc_auc")
search.fit(X, y)

print(f"{search.best_params_}: ROC AUC {search.best_score_:.3f}")
print(pd.DataFrame(search.best_estimator_["select"].summary()).round(4).to_string(index=False))
