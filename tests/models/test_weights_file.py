import pytest
import torch
from safetensors.torch import load_file, save_model
from torch import nn

from viscoref.core.errors import InputError
from viscoref.models.weights_file import load_weights, save_weights


def lstm_as_on_cuda():
    lstm = nn.LSTM(3, 4)
    nn.utils.vector_to_parameters(
        nn.utils.parameters_to_vector(lstm.parameters()).detach(), lstm.parameters()
    )
    assert len({one.untyped_storage().data_ptr() for one in lstm.parameters()}) == 1
    return lstm


def test_weights_that_are_views_of_one_buffer_are_saved_and_loaded(tmp_path):
    saved, loaded = lstm_as_on_cuda(), lstm_as_on_cuda()
    save_weights(saved, tmp_path)
    load_weights(loaded, tmp_path)
    torch.testing.assert_close(loaded.state_dict(), saved.state_dict())


def tied():
    network = nn.Sequential(nn.Embedding(5, 3), nn.Linear(3, 5))
    network[1].weight = network[0].weight
    return network


def as_earlier_releases_did(network, folder):
    save_model(network, str(folder / "weights.safetensors"))


@pytest.mark.parametrize("save", [save_weights, as_earlier_releases_did])
def test_tied_weights_are_stored_once_and_no_other_may_be_missing(save, tmp_path):
    saved, loaded = tied(), tied()
    save(saved, tmp_path)
    assert set(load_file(tmp_path / "weights.safetensors")) == {"0.weight", "1.bias"}
    load_weights(loaded, tmp_path)
    torch.testing.assert_close(loaded.state_dict(), saved.state_dict())
    with pytest.raises(InputError, match="damaged"):
        load_weights(nn.Sequential(nn.Embedding(5, 3), nn.Linear(3, 5)), tmp_path)
