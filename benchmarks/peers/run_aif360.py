"""AIF360's DisparateImpactRemover, which takes numbers only."""

import pandas as pd
from aif360.algorithms.preprocessing import DisparateImpactRemover
from aif360.datasets import BinaryLabelDataset
from exchange import answer, table, timed

frame = table()
frame = frame.assign(sex=frame["sex"] == "Male", income=frame["income"] == ">50K")
numbers = pd.get_dummies(frame).astype(float)
data = BinaryLabelDataset(df=numbers, label_names=["income"], protected_attribute_names=["sex"])
remover = DisparateImpactRemover(repair_level=1.0, sensitive_attribute="sex")
answer(seconds=timed(lambda: remover.fit_transform(data))[1])
