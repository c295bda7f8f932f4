"""Writes optimizer_numbers.safetensors, which optimizers.cpp compares Reel's optimizers with.

Run it in this folder with a Python that has torch and safetensors.
"""

import torch
from safetensors.torch import save_file
from torch import optim
from torch.optim import lr_scheduler

torch.manual_seed(0)
START = torch.randn(23)
TARGETS = torch.randn(20, 23)


def train(make, make_schedule=None, clip=None, accumulate=1):
    """The weights after 20 batches. The first 20 weights are one variable, and the last 3 another."""
    variables = [part.clone().requires_grad_() for part in START.split([20, 3])]
    optimizer = make(variables)
    schedule = make_schedule(optimizer) if make_schedule else None
    for batch, target in enumerate(TARGETS, 1):
        weights = torch.cat(variables)
        (((weights - target).square() + weights.sin()).sum() / accumulate).backward()
        if batch % accumulate != 0:
            continue
        if clip:
            clip(variables)
        optimizer.step()
        optimizer.zero_grad()
        if schedule:
            schedule.step()
    return torch.cat(variables).detach()


def using(kind, **settings):
    return lambda variables: kind(variables, **settings)


def in_groups(variables):
    second = {"params": variables[1:], "lr": 0.1, "betas": (0.5, 0.9), "weight_decay": 0}
    return optim.AdamW([{"params": variables[:1]}, second], lr=0.02)


def warm_cosine(optimizer):
    rise = lr_scheduler.LinearLR(optimizer, 1 / 5, total_iters=4)
    return lr_scheduler.SequentialLR(optimizer, [rise, lr_scheduler.CosineAnnealingLR(optimizer, 15)], [5])


def main():
    sgd = using(optim.SGD, lr=0.05)
    tuned = {"lr": 0.05, "eps": 0.01, "weight_decay": 0.1}
    betas = tuned | {"betas": (0.8, 0.7)}
    optimizers = {
        "sgd": using(optim.SGD),
        "momentum": using(optim.SGD, lr=0.05, momentum=0.9, dampening=0.2, weight_decay=0.1),
        "nesterov": using(optim.SGD, lr=0.05, momentum=0.8, nesterov=True),
        "adagrad": using(optim.Adagrad),
        "adagrad_tuned": using(optim.Adagrad, lr_decay=0.1, initial_accumulator_value=2, **tuned),
        "adadelta": using(optim.Adadelta),
        "adadelta_tuned": using(optim.Adadelta, rho=0.5, **tuned),
        "rmsprop": using(optim.RMSprop),
        "rmsprop_momentum": using(optim.RMSprop, alpha=0.9, momentum=0.5, **tuned),
        "rmsprop_centered": using(optim.RMSprop, centered=True),
        "rmsprop_both": using(optim.RMSprop, alpha=0.9, momentum=0.5, centered=True, **tuned),
        "adam": using(optim.Adam),
        "adam_tuned": using(optim.Adam, **betas),
        "amsgrad": using(optim.Adam, amsgrad=True, **betas),
        "adamw": using(optim.AdamW),
        "adamw_tuned": using(optim.AdamW, amsgrad=True, **betas),
        "adamax": using(optim.Adamax),
        "adamax_tuned": using(optim.Adamax, **betas),
        "groups": in_groups,
    }
    results = {name: train(make) for name, make in optimizers.items()} | {
        "step_decay": train(sgd, lambda optimizer: lr_scheduler.StepLR(optimizer, 6, 0.5)),
        "warm_cosine": train(sgd, warm_cosine),
        "clip_value": train(sgd, clip=lambda variables: torch.nn.utils.clip_grad_value_(variables, 1.5)),
        "clip_norm": train(sgd, clip=lambda variables: torch.nn.utils.clip_grad_norm_(variables, 11)),
        "accumulate": train(using(optim.Adam, **betas), accumulate=4),
    }
    inputs = {"start": START, "targets": TARGETS}
    save_file(inputs | results, "optimizer_numbers.safetensors", {"torch": torch.__version__})


if __name__ == "__main__":
    main()
