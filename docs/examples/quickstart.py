"""Which measurements of a tumour tell whether it is malignant, and how sure is that?"""

import pandas as pd
from sklearn.datasets import load_breast_cancer

from skmi import GreedyCMISelector

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
selector = GreedyCMISelector().fit(X, y)

print(pd.DataFrame(selector.path_).to_string(index=False, float_format="{:.3g}".format))
print(f"\nKept {selector.support_.sum()} of {X.shape[1]} columns; stop: {selector.stop_reason_}")
