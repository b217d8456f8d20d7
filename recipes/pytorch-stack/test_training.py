import numpy
import onnx
import onnx.numpy_helper
import pytest
import torch
import xgboost

POINTS = numpy.random.default_rng(0).normal(size=(400, 2)).astype("float32")
INSIDE = numpy.hypot(*POINTS.T) < 1


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(2, 16), torch.nn.ReLU(), torch.nn.Linear(16, 1))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.05)
    inputs, labels = torch.from_numpy(POINTS), torch.from_numpy(INSIDE).float()
    for _ in range(100):
        optimizer.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(model(inputs)[:, 0], labels).backward()
        optimizer.step()
    return model


def test_torch_learns_a_circle(network):
    predicted = network(torch.from_numpy(POINTS))[:, 0].detach().numpy() > 0
    assert numpy.mean(predicted == INSIDE) > 0.95


def test_onnx_reads_the_trained_weights(network, tmp_path):
    torch.onnx.export(network, torch.from_numpy(POINTS), str(tmp_path / "network.onnx"))
    model = onnx.load(str(tmp_path / "network.onnx"))
    onnx.checker.check_model(model)
    weights = {item.name: onnx.numpy_helper.to_array(item) for item in model.graph.initializer}
    assert numpy.array_equal(weights["0.weight"], network[0].weight.detach().numpy())


def test_xgboost_learns_from_the_networks_features(network):
    features = xgboost.DMatrix(network[:2](torch.from_numpy(POINTS)).detach().numpy(), INSIDE)
    model = xgboost.train({"objective": "binary:logistic"}, features, num_boost_round=10)
    assert numpy.mean((model.predict(features) > 0.5) == INSIDE) > 0.95
