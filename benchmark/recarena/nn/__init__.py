"""The torch toolbox for plugins: one training loop, samplers, losses and fast layers."""

from recarena.nn.kernels import Precision, linear, working_type
from recarena.nn.layers import Dropout, FeatureEncoder, Linear, attention, speed_up
from recarena.nn.limits import Count, Depth, Length, Size, Width, Widths
from recarena.nn.loop import NeuralModel, OptimizerName, Rate
from recarena.nn.losses import BANNED, binary_loss, softmax_loss
from recarena.nn.recurrent import run_gru
from recarena.nn.samplers import NegativeSampler, filled, row_batches, window_batches
from recarena.nn.sequences import NextItemModel, SequenceModel

__all__ = [
    "BANNED",
    "Count",
    "Depth",
    "Dropout",
    "FeatureEncoder",
    "Length",
    "Linear",
    "NegativeSampler",
    "NeuralModel",
    "NextItemModel",
    "OptimizerName",
    "Precision",
    "Rate",
    "SequenceModel",
    "Size",
    "Width",
    "Widths",
    "attention",
    "binary_loss",
    "filled",
    "linear",
    "row_batches",
    "run_gru",
    "softmax_loss",
    "speed_up",
    "window_batches",
    "working_type",
]
