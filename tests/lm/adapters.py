"""Random adapters for the tiny models."""

import warnings

import torch

from tests.lm.families import Reference


def save_adapter(base, folder, config, rows=None):
    """An adapter with random weights, as if it had been trained."""
    import peft

    model = Reference(base).model
    if rows:
        model.resize_token_embeddings(rows, mean_resizing=False)
    model = peft.get_peft_model(model, config)
    torch.manual_seed(1)
    for parameter in model.parameters():
        if parameter.requires_grad:
            parameter.data += 0.1 * torch.randn_like(parameter)
    with warnings.catch_warnings(action="ignore"):
        model.save_pretrained(folder, save_embedding_layers=True if rows else "auto")
    return folder
