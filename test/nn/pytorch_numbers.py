"""Writes pytorch_numbers.safetensors, which pytorch_numbers.cpp compares Reel's layers with.

Run it in this folder with a Python that has torch and safetensors.
"""

import torch
from safetensors.torch import save_file
from torch import nn


class ChannelsLast(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x):
        return self.layer(x.movedim(-1, 1)).movedim(1, -1)


def record(name, layer, x, channels_last=False):
    """The layer's state, its output and gradients, and its state after 20 steps of Adam."""
    call = ChannelsLast(layer) if channels_last else layer

    def forward():
        y = call(x)
        return y[0] if isinstance(y, tuple) else y

    tensors = {f"before/{key}": value.clone() for key, value in layer.state_dict().items()}
    adam = torch.optim.Adam(layer.parameters(), lr=0.01)
    for step in range(20):
        adam.zero_grad()
        y = forward()
        if step == 0:
            tensors |= {"x": x, "y": y, "target": torch.randn_like(y)}
        nn.functional.mse_loss(y, tensors["target"]).backward()
        if step == 0:
            tensors |= {f"gradient/{i}": p.grad.clone() for i, p in enumerate(layer.parameters())}
        adam.step()
    tensors |= {f"after/{key}": value for key, value in layer.state_dict().items()}
    return {f"{name}/{key}": value.detach().contiguous() for key, value in tensors.items()}


def main():
    torch.manual_seed(0)
    deep = {"num_layers": 2, "bidirectional": True, "batch_first": True}
    conv = nn.Conv2d(4, 2, (3, 2), stride=2, padding=1, groups=2)
    save_file(
        record("linear", nn.Linear(3, 2), torch.randn(2, 4, 3))
        | record("conv1d", nn.Conv1d(2, 3, 2, dilation=2), torch.randn(2, 6, 2), True)
        | record("conv2d", conv, torch.randn(2, 5, 4, 4), True)
        | record("conv3d", nn.Conv3d(1, 2, 2, bias=False), torch.randn(1, 3, 3, 3, 1), True)
        | record("batch_norm", nn.BatchNorm2d(3), torch.randn(2, 2, 3, 3), True)
        | record("layer_norm", nn.LayerNorm((2, 3)), torch.randn(4, 2, 3))
        | record("embedding", nn.Embedding(5, 2), torch.randint(5, (2, 4)))
        | record("rnn", nn.RNN(3, 2, bias=False, batch_first=True), torch.randn(2, 4, 3))
        | record("lstm", nn.LSTM(3, 2, **deep), torch.randn(2, 4, 3))
        | record("gru", nn.GRU(3, 2, **deep), torch.randn(2, 4, 3)),
        "pytorch_numbers.safetensors",
        {"torch": torch.__version__},
    )


if __name__ == "__main__":
    main()
