"""Learns a circle, and fails unless the model is right about points that it has not seen."""
import numpy
import xgboost

points = numpy.random.default_rng(0).normal(size=(3000, 2))
inside = numpy.hypot(*points.T) < 1
model = xgboost.train({"objective": "binary:logistic"},
                      xgboost.DMatrix(points[:2000], inside[:2000]), num_boost_round=20)
accuracy = numpy.mean((model.predict(xgboost.DMatrix(points[2000:])) > 0.5) == inside[2000:])
print(f"{xgboost.__file__}: accuracy {accuracy:.3f}")
assert accuracy > 0.95
