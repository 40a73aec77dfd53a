import numpy as np

from engine.cases import Variable
from engine.training.familiarity import Usual


def test_a_category_of_one_patient_is_not_remembered_however_many_lesions_they_have():
    disease = Variable(
        name="disease", kind="category", values=np.array(["rare", "rare", "usual", "usual", ""])
    )
    assert Usual.of(disease, np.array(["a", "a", "b", "c", "d"])).levels == ("usual",)
