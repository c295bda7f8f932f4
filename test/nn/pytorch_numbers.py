"""Writes pytorch_numbers.safetensors, which pytorch_numbers.cpp compares Reel's layers and losses with.

Run it in this folder with a Python that has torch and safetensors.
"""

from collections import OrderedDict

import torch
from safetensors.torch import save_file
from torch import nn, rand, randn
from torch.nn import functional

numbers = {}


def flat(tensors):
    return torch.cat([t.detach().flatten().float() for t in tensors])


def record(name, layer, x, call=lambda layer, x: layer(x), **given):
    """The layer's state, its output and gradients, and its state after 20 steps of Adam."""
    parameters = list(layer.parameters())
    for parameter in parameters:  # Ones and zeros would hide a mix-up.
        parameter.data += 0.1 * torch.randn_like(parameter)
    tensors = {f"before/{key}": value.clone() for key, value in layer.state_dict().items()}
    sources = [x.requires_grad_(), *parameters] if x.is_floating_point() else parameters
    y = call(layer, x, **given)
    dy = torch.randn_like(y)
    tensors |= given | {"x": x, "y": y, "dy": dy, "gradients": flat(torch.autograd.grad(y, sources, dy))}
    if parameters:
        # With a smaller epsilon, Adam would follow the rounding errors of a gradient that is truly 0.
        adam = torch.optim.Adam(parameters, lr=0.01, eps=1e-2)
        for _ in range(20):
            adam.zero_grad()
            functional.mse_loss(call(layer, x, **given), dy).backward()
            adam.step()
        tensors["after"] = flat(value for _, value in sorted(layer.state_dict().items()))
        tensors["inference"] = call(layer.eval(), x, **given)
    numbers.update({f"{name}/{key}": value.detach().contiguous().clone() for key, value in tensors.items()})


def spatial(name, layer, *shape):
    """For an input with its channels last."""
    record(name, layer, randn(shape), lambda layer, x: layer(x.movedim(-1, 1)).movedim(1, -1))


def convolutions():
    spatial("conv1d", nn.Conv1d(2, 3, 2, dilation=2), 2, 6, 2)
    spatial("conv2d", nn.Conv2d(4, 2, (3, 2), stride=2, padding=1, groups=2), 2, 5, 4, 4)
    spatial("conv3d", nn.Conv3d(1, 2, 2, bias=False), 1, 3, 3, 3, 1)
    spatial("transposed1d", nn.ConvTranspose1d(2, 3, 3, stride=3, dilation=2, output_padding=2), 2, 3, 2)
    layer = nn.ConvTranspose2d(4, 2, (3, 2), stride=2, padding=(1, 0), output_padding=(1, 0), groups=2)
    spatial("transposed2d", layer, 1, 3, 2, 4)
    spatial("transposed3d", nn.ConvTranspose3d(2, 1, 2, bias=False), 1, 2, 1, 2, 2)
    spatial("depthwise", nn.Conv2d(2, 4, (2, 3), padding="same", groups=2), 1, 3, 4, 2)
    steps = OrderedDict(depthwise=nn.Conv1d(2, 4, 3, 2, groups=2, bias=False), pointwise=nn.Conv1d(4, 3, 1))
    spatial("separable", nn.Sequential(steps), 2, 7, 2)


def resampling():
    spatial("max_pool1d", nn.MaxPool1d(2, 1, dilation=2), 2, 5, 2)
    spatial("max_pool2d", nn.MaxPool2d(3, 2, 1, ceil_mode=True), 1, 4, 5, 2)
    spatial("max_pool3d", nn.MaxPool3d(2), 1, 2, 4, 3, 2)
    spatial("avg_pool1d", nn.AvgPool1d(3, 2, 1, count_include_pad=False), 2, 5, 2)
    spatial("avg_pool2d", nn.AvgPool2d(3, 2, (1, 0), ceil_mode=True), 1, 4, 6, 2)
    spatial("avg_pool3d", nn.AvgPool3d(2), 1, 2, 4, 3, 2)
    spatial("global_max_pool", nn.Sequential(nn.AdaptiveMaxPool1d(1), nn.Flatten()), 2, 4, 3)
    spatial("global_avg_pool", nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten()), 2, 2, 3, 2)
    spatial("nearest", nn.Upsample(scale_factor=(2, 3)), 1, 2, 2, 2)
    spatial("bilinear", nn.Upsample(scale_factor=2, mode="bilinear"), 1, 2, 3, 2)
    spatial("linear_aligned", nn.Upsample(scale_factor=3, mode="linear", align_corners=True), 2, 3, 2)
    spatial("trilinear", nn.Upsample(scale_factor=(2, 1, 3), mode="trilinear"), 1, 2, 2, 2, 2)


def others():
    record("linear", nn.Linear(3, 2), randn(2, 4, 3))
    record("embedding", nn.Embedding(5, 2, padding_idx=1), torch.tensor([[0, 1, 4], [1, 4, 2]]))
    spatial("batch_norm", nn.BatchNorm2d(3), 2, 2, 3, 3)
    spatial("group_norm", nn.GroupNorm(2, 6), 2, 2, 2, 6)
    record("layer_norm", nn.LayerNorm((2, 3)), randn(4, 2, 3))
    record("rms_norm", nn.RMSNorm(4), randn(3, 4) * torch.tensor([[1], [1], [1e-3]]))
    spatial("prelu", nn.PReLU(3), 2, 2, 3)
    record("shared_prelu", nn.PReLU(), randn(2, 3))
    layers = [nn.ReLU(), nn.ReLU6(), nn.ELU(), nn.SELU(), nn.GELU(), nn.GELU("tanh"), nn.SiLU(), nn.Sigmoid()]
    layers += [nn.LogSigmoid(), nn.Softplus(), nn.Tanh(), nn.Hardsigmoid(), nn.Hardswish(), nn.Mish()]
    layers += [nn.LeakyReLU(), nn.Softmax(0), nn.LogSoftmax(-1), nn.Identity()]
    x = torch.tensor([[-7, -2.5, -0.5], [0.25, 2, 6.5]]).repeat(len(layers), 1, 1)
    record("activations", nn.Identity(), x, lambda _, x: torch.stack([f(v) for f, v in zip(layers, x)]))


def recurrent():
    def outputs(layer, x, h=None, c=None):
        y, state = layer(x, h if c is None else (h, c))
        return torch.cat([t.flatten() for t in (y, *(state if isinstance(state, tuple) else [state]))])

    deep = {"num_layers": 2, "bidirectional": True, "batch_first": True}
    record("rnn", nn.RNN(3, 2, bias=False, batch_first=True), randn(2, 4, 3), outputs)
    record("relu_rnn", nn.RNN(3, 4, nonlinearity="relu", batch_first=True), randn(2, 3, 3), outputs)
    record("lstm", nn.LSTM(3, 2, **deep), randn(2, 4, 3), outputs, h=randn(4, 2, 2), c=randn(4, 2, 2))
    record("gru", nn.GRU(3, 2, **deep), randn(2, 4, 3), outputs, h=randn(4, 2, 2))


def attention():
    def make(**options):
        return nn.MultiheadAttention(4, 2, batch_first=True, **options)

    def attend(layer, x, key=None, value=None, **masks):
        return layer(
            x, x if key is None else key, x if value is None else value, need_weights=False, **masks
        )[0]

    future = torch.ones(3, 3).triu(1).bool()
    record("attention", make(), randn(2, 3, 4), attend)
    record("causal", make(bias=False), randn(2, 3, 4), lambda layer, x: attend(layer, x, attn_mask=future))
    # Padding at the start leaves the first query of the second sample nothing to see.
    record(
        "padded",
        make(),
        randn(2, 3, 4),
        lambda layer, x, mask: attend(layer, x, attn_mask=future, key_padding_mask=~mask[:, 0]),
        mask=torch.tensor([[[True, True, False]], [[False, True, True]]]),
    )
    record("cross", make(), randn(2, 3, 4), attend, key=randn(2, 2, 4), value=randn(2, 2, 4))
    record(
        "biased",
        make(kdim=3, vdim=1),
        randn(2, 3, 4),
        lambda layer, x, mask, **others: attend(layer, x, attn_mask=mask.flatten(0, 1), **others),
        key=randn(2, 2, 3),
        value=randn(2, 2, 1),
        mask=randn(2, 2, 3, 2),
    )
    block = nn.TransformerEncoderLayer(4, 2, 6, 0, batch_first=True)
    mask = torch.tensor([[True, False, True], [True, True, False], [False, False, True]])
    record("encoder", block, randn(2, 3, 4), lambda layer, x, mask: layer(x, ~mask), mask=mask)
    block = nn.TransformerEncoderLayer(4, 2, 6, 0, "gelu", batch_first=True, norm_first=True, bias=False)
    record("decoder", block, randn(2, 3, 4), lambda layer, x: layer(x, future))


def losses():
    def loss(name, f, x, t, **given):
        record(name, nn.Identity(), x, lambda _, x, t, **others: f(x, t, **others), t=t, **given)

    def hinge(x, t):
        return functional.margin_ranking_loss(x, torch.zeros_like(x), 2 * t - 1, margin=1)

    def large(*shape):
        return randn(shape) * torch.tensor([1, 30, 1e4])[:, None]

    def smooth(x, t, **options):
        return functional.cross_entropy(x, t, label_smoothing=0.1, **options)

    shape = (3, 4)
    loss("squared", functional.mse_loss, randn(shape), randn(shape))
    loss("absolute", nn.L1Loss(reduction="sum"), randn(shape), randn(shape))
    loss("huber", nn.HuberLoss("none", 0.7), randn(shape), randn(shape))
    loss("hinge", hinge, randn(shape), rand(shape).round())
    loss(
        "cosine",
        lambda x, t: functional.cosine_embedding_loss(x, t, torch.ones(3)),
        randn(shape),
        randn(shape),
    )
    loss("log", functional.binary_cross_entropy, rand(shape), rand(shape))
    loss("sigmoid", nn.BCEWithLogitsLoss(reduction="none"), large(*shape), rand(shape))
    loss("softmax", lambda x, t: smooth(x, t, reduction="none"), large(*shape), rand(shape).softmax(1))
    loss("labels", nn.CrossEntropyLoss(reduction="none"), large(*shape), torch.tensor([3, 0, 1]))
    loss("ignored", smooth, randn(shape), torch.tensor([3, -100, 1]))
    loss("classes", smooth, randn(shape), torch.tensor([-100, 2, 1]), weight=rand(4))


def first_values():
    """The root mean square and the greatest magnitude of new parameters."""

    def spread(tensors):
        return flat(torch.stack([t.square().mean().sqrt(), t.abs().max()]) for t in tensors)

    layers = [nn.Linear(8, 512), nn.Conv1d(4, 512, 3, groups=2), nn.ConvTranspose1d(2, 512, 3)]
    layers += [
        nn.Conv1d(512, 512, 5, groups=512),
        nn.GRU(2, 128),
        nn.PReLU(),
        nn.GroupNorm(1, 2),
        nn.RMSNorm(2),
    ]
    layers += [nn.MultiheadAttention(32, 2), nn.MultiheadAttention(32, 2, kdim=16, vdim=64)]
    numbers["defaults"] = spread(nn.Sequential(*layers).parameters())
    init = nn.init
    makers = [init.xavier_uniform_, init.kaiming_uniform_, lambda t: init.kaiming_uniform_(t, mode="fan_out")]
    makers += [lambda t: init.xavier_normal_(t, 2), lambda t: init.kaiming_normal_(t, nonlinearity="linear")]
    makers += [lambda t: init.trunc_normal_(t, 0, 0.5, -1, 1), lambda t: init.orthogonal_(t, 3)]
    numbers["initializers"] = spread(make(torch.empty(16, 64, 3)) for make in makers)


def main():
    torch.backends.mha.set_fastpath_enabled(False)
    for group in (convolutions, resampling, others, recurrent, attention, losses, first_values):
        torch.manual_seed(0)
        group()
    save_file(numbers, "pytorch_numbers.safetensors", {"torch": torch.__version__})


if __name__ == "__main__":
    main()
